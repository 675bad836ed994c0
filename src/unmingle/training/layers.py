"""What the refiner and the blind networks are built from."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class AlongTime(nn.Module):
    """A forward LSTM that keeps its state, plus a backward one that runs only when the future is known.

    It takes and gives (frames, batch, inputs).
    """

    def __init__(self, inputs: int, onward: int, backward: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(inputs)
        self.onward, self.backward = nn.LSTM(inputs, onward), nn.LSTM(inputs, backward)
        self.out = nn.Linear(onward + backward, inputs)

    def forward(self, x: Tensor, ahead: bool, state: Tensor | None) -> tuple[Tensor, Tensor]:
        x = self.norm(x)
        past, last = self.onward(x, None if state is None else (state[:1], state[1:]))
        if not ahead:
            of_past = self.out.weight[:, : self.onward.hidden_size]
            return functional.linear(past, of_past, self.out.bias), torch.cat(last)
        future = self.backward(x.flip(0))[0].flip(0)
        return self.out(torch.cat([past, future], -1)), torch.cat(last)


def mixed_precision(device: torch.device) -> torch.autocast:
    """Compute in bfloat16 where the hardware has it, which is several times faster."""
    is_fast = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=is_fast, cache_enabled=False)

"""The refiner: recurrence across bands and along time, with a path that sees the whole spectrum at once."""

from collections.abc import Mapping
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from unmingle.dsp.arrays import Array
from unmingle.methods.refiner.features import BAND, CHANGING, CONSTANT
from unmingle.methods.refiner.filtering import TERMS
from unmingle.training.layers import AlongTime

WIDTH = 64  # The values that stand for one band in one frame, inside the blocks.
OUTER = 112  # The same before and after the blocks, where a skip connection carries the input's detail.
BLOCKS = 3
BANDS = 27  # Bands above this, past 24 kHz, share the last position.
WIDEBAND = 24  # So many bands lie under 8 kHz, and are all that audio at 16 kHz has.
WHOLE_BANDS = 20  # The whole-spectrum path covers 4 kHz, where pitch shows.
WHOLE_WIDTH = 128
SQUEEZED = 12  # The values that each band gives to the whole-spectrum path.


class AcrossBands(nn.Module):
    """An LSTM up and down the bands of each frame.

    The upward pass goes on past 8 kHz, but the downward pass starts afresh there. So the bands under 8 kHz are judged
    alike at every rate, whether what lies above them is missing, empty or full.
    """

    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.lstm = nn.LSTM(WIDTH, 32, bidirectional=True)
        self.out = nn.Linear(64, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        frames, batch, bands, _ = x.shape
        sequences = self.norm(x).reshape(-1, bands, WIDTH).transpose(0, 1)
        low, last = self.lstm(sequences[:WIDEBAND])
        upward_only = tuple(torch.cat([each[:1], torch.zeros_like(each[1:])]) for each in last)
        # An LSTM cannot take an empty sequence, so the top band is repeated, and its second result is dropped.
        high, _ = self.lstm(torch.cat([sequences[WIDEBAND:], sequences[-1:]]), upward_only)
        return self.out(torch.cat([low, high[:-1]])).transpose(0, 1).reshape(frames, batch, bands, WIDTH)


class WholeSpectrum(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.squeeze, self.expand = nn.Linear(WIDTH, SQUEEZED), nn.Linear(SQUEEZED, WIDTH, bias=False)
        self.gather = nn.Linear(WHOLE_BANDS * SQUEEZED, WHOLE_WIDTH)
        self.scatter = nn.Linear(WHOLE_WIDTH, WHOLE_BANDS * SQUEEZED)
        self.time = AlongTime(WHOLE_WIDTH, 96, 64)
        self.mix = nn.Sequential(nn.Linear(WHOLE_WIDTH, 256), nn.ReLU(), nn.Linear(256, WHOLE_WIDTH))

    def forward(self, x: Tensor, ahead: bool, state: Tensor | None) -> tuple[Tensor, Tensor]:
        frames, batch, bands, _ = x.shape
        low = functional.pad(self.squeeze(self.norm(x)), (0, 0, 0, WHOLE_BANDS))[:, :, :WHOLE_BANDS]
        whole = self.gather(low.flatten(2))
        whole = whole + self.mix(whole)
        change, state = self.time(whole, ahead, state)
        low = self.scatter(whole + change).reshape(frames, batch, WHOLE_BANDS, SQUEEZED)
        return self.expand(torch.cat([low, x.new_zeros(frames, batch, bands, SQUEEZED)], 2)[:, :, :bands]), state


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.changing, self.constant = nn.Linear(CHANGING * BAND, OUTER), nn.Linear(CONSTANT * BAND, OUTER)
        self.position = nn.Embedding(BANDS, OUTER)
        self.condition = nn.Sequential(nn.ReLU(), nn.Linear(OUTER, OUTER))
        self.enter = nn.Linear(OUTER, WIDTH)
        self.across = nn.ModuleList(AcrossBands() for _ in range(BLOCKS))
        self.along = nn.ModuleList(AlongTime(WIDTH, 48, 32) for _ in range(BLOCKS))
        self.whole = nn.ModuleList(WholeSpectrum() for _ in range(BLOCKS - 1))
        self.norm = nn.LayerNorm(WIDTH)
        self.leave = nn.Linear(WIDTH, OUTER)
        self.head = nn.Linear(OUTER, BAND * (TERMS + 1))
        with torch.no_grad():  # Start as the mean of the two estimates.
            self.position.weight *= 0.3
            self.head.weight *= 0.1
            self.head.bias.copy_(torch.tensor([-1.0, -1, 0, 0, 0, 0]).repeat_interleave(BAND))

    @classmethod
    def of(cls, weights: Mapping[str, Array]) -> Self:
        network = cls()
        network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
        return network

    def weights(self) -> dict[str, Array]:
        return {name: weight.detach().cpu().numpy().copy() for name, weight in self.named_parameters()}

    def forward(
        self,
        changing: Tensor,
        constant: Tensor,
        ahead: bool,
        band_state: Tensor | None = None,
        whole_state: Tensor | None = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Weights (TERMS, frames, batch, cells) and the next states.

        `changing` is (frames, batch, bands, features) and `constant` is (batch, bands, features).
        """
        frames, batch, bands, _ = changing.shape
        positions = torch.arange(bands, device=changing.device).clamp(max=BANDS - 1)
        outer = self.changing(changing) + self.condition(self.constant(constant) + self.position(positions))
        x, band_states, whole_states = self.enter(outer.relu()), [], []
        for block in range(BLOCKS):
            x = x + self.across[block](x)
            if block < len(self.whole):
                change, state = self.whole[block](x, ahead, None if whole_state is None else whole_state[block])
                x = x + change
                whole_states.append(state)
            change, state = self.along[block](x.flatten(1, 2), ahead, None if band_state is None else band_state[block])
            x = x + change.reshape(frames, batch, bands, WIDTH)
            band_states.append(state)
        raw = self.head((self.leave(self.norm(x)) + outer).relu()).float()
        raw = raw.reshape(frames, batch, bands, TERMS + 1, BAND).permute(3, 0, 1, 2, 4).flatten(3)
        odds = (2 * (raw[:4] - raw[:4].amax(0))).exp()  # ONNX Runtime's own softmax is slow on a leading axis.
        choice = odds[1:] / odds.sum(0)  # The first choice is silence.
        doubt = 0.05 + choice.sum(0) * (1 - choice[0])  # A cell that is surely all or none of the target stays so.
        return torch.cat([choice, 0.5 * doubt * raw[4:]]), torch.stack(band_states), torch.stack(whole_states)

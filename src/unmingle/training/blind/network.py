"""Both blind networks: a small U-Net over bands and frames, with recurrent paths that see the whole spectrum at once.

Most of its work is in convolutions, which a processor trains four times as fast as LSTMs of the same arithmetic.
Inside, values are (batch, frames, bands, channels).
"""

from collections.abc import Mapping, Sequence
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from unmingle.dsp.arrays import Array
from unmingle.methods.blind.features import CELLS, FEATURES
from unmingle.methods.blind.filtering import TERMS, Keep
from unmingle.training.layers import AlongTime

FINE_BANDS, FINE_WIDTH = 48, 48  # At both ends of the U, a band is four cells.
BANDS, WIDTH = 24, 80  # In its middle, a band is eight.
SQUEEZED = 16  # The values that each band gives to a whole-spectrum path.
WHOLE_WIDTH = 192


def _convolve(x: Tensor, kernel: Tensor, bias: Tensor | None, lag: int = 1, pad_frames: int = 0) -> Tensor:
    """With an (outputs, frames, 3 bands, inputs) `kernel`, whose frames are `lag` apart."""
    planes, kernel = x.permute(0, 3, 1, 2), kernel.permute(0, 3, 1, 2)
    return functional.conv2d(planes, kernel, bias, padding=(pad_frames, 1), dilation=(lag, 1)).permute(0, 2, 3, 1)


class Neighbourhood(nn.Module):
    """Each band sees the next band on both sides, now and `lag` frames before and after.

    Live audio has no later frame, so the present one stands in for it. The state is the last `lag` frames.
    """

    def __init__(self, width: int, lag: int) -> None:
        super().__init__()
        self.lag, self.norm = lag, nn.LayerNorm(width)
        self.kernel = nn.Linear(3 * 3 * width, width)  # Kept as a matrix, for the optimiser.
        self.when_live = nn.Parameter(0.01 * torch.randn(width))
        self.out = nn.Linear(width, width)

    def forward(self, x: Tensor, ahead: bool, state: Tensor | None) -> tuple[Tensor, Tensor]:
        width, x = self.out.in_features, self.norm(x)
        kernel = self.kernel.weight.view(width, 3, 3, width)
        if ahead:
            hidden = _convolve(x, kernel, self.kernel.bias, self.lag, pad_frames=self.lag)
        else:
            x = functional.pad(x, (0, 0, 0, 0, self.lag, 0)) if state is None else torch.cat([state, x], 1)
            causal = torch.stack([kernel[:, 0], kernel[:, 1] + kernel[:, 2]], 1)
            hidden = _convolve(x, causal, self.kernel.bias + self.when_live, self.lag)
        return self.out(hidden.relu()), x[:, -self.lag :]


class WholeSpectrum(nn.Module):
    """All bands of a frame as one vector, followed through time. It finds what spans the spectrum, such as a pitch."""

    def __init__(self) -> None:
        super().__init__()
        self.norm, self.whole_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WHOLE_WIDTH)
        self.squeeze, self.expand = nn.Linear(WIDTH, SQUEEZED), nn.Linear(SQUEEZED, WIDTH)
        self.gather, self.scatter = nn.Linear(BANDS * SQUEEZED, WHOLE_WIDTH), nn.Linear(WHOLE_WIDTH, BANDS * SQUEEZED)
        self.mix = nn.Sequential(
            nn.Linear(WHOLE_WIDTH, 2 * WHOLE_WIDTH), nn.ReLU(), nn.Linear(2 * WHOLE_WIDTH, WHOLE_WIDTH)
        )
        self.time = AlongTime(WHOLE_WIDTH, 128, 96)
        self.when_live = nn.Parameter(0.01 * torch.randn(WHOLE_WIDTH))

    def forward(self, x: Tensor, ahead: bool, state: Tensor | None) -> tuple[Tensor, Tensor]:
        whole = self.whole_norm(self.gather(self.squeeze(self.norm(x)).flatten(2)))
        whole = whole + self.mix(whole)
        change, state = self.time(whole.transpose(0, 1), ahead, state)
        whole = whole + change.transpose(0, 1)
        spread = self.scatter(whole if ahead else whole + self.when_live)
        return self.expand(spread.reshape(x.shape[0], -1, BANDS, SQUEEZED)), state


class Presence(nn.Module):
    """For each frame, the log odds that there is speech within a few seconds, and that there is music."""

    def __init__(self) -> None:
        super().__init__()
        self.squeeze, self.gather = nn.Linear(WIDTH, 8), nn.Linear(BANDS * 8, 64)
        self.time, self.out = AlongTime(64, 32, 32), nn.Linear(64, 2)

    def forward(self, x: Tensor, ahead: bool, state: Tensor | None) -> tuple[Tensor, Tensor]:
        change, state = self.time(self.gather(self.squeeze(x).relu().flatten(2)).transpose(0, 1), ahead, state)
        return self.out(change).transpose(0, 1).float(), state


class BlindNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Linear(3 * CELLS // FINE_BANDS * FEATURES, FINE_WIDTH)
        self.fine_position = nn.Parameter(0.1 * torch.randn(FINE_BANDS, FINE_WIDTH))
        self.encoder, self.down = Neighbourhood(FINE_WIDTH, lag=1), nn.Linear(2 * FINE_WIDTH, WIDTH)
        self.position = nn.Parameter(0.1 * torch.randn(BANDS, WIDTH))
        self.middle = nn.ModuleList(
            [
                Neighbourhood(WIDTH, lag=1),
                WholeSpectrum(),
                Neighbourhood(WIDTH, lag=2),
                Neighbourhood(WIDTH, lag=4),
                WholeSpectrum(),
                Neighbourhood(WIDTH, lag=8),
            ]
        )
        self.norm, self.presence = nn.LayerNorm(WIDTH), Presence()
        self.up, self.decoder = nn.Linear(WIDTH, 2 * FINE_WIDTH), Neighbourhood(FINE_WIDTH, lag=1)
        self.head = nn.Linear(FINE_WIDTH, len(Keep) * TERMS * CELLS // FINE_BANDS)

    @classmethod
    def of(cls, weights: Mapping[str, Array]) -> Self:
        network = cls()
        network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
        return network

    def compile_blocks(self) -> None:
        """Fuse the small operations of the blocks that have no LSTM, for a GPU."""
        for block in self.modules():
            if isinstance(block, Neighbourhood):
                block.compile(dynamic=False)

    def forward(
        self, features: Tensor, ahead: bool, states: Sequence[Tensor] = ()
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        """The filters, the `Presence`, and the states to go on from, for (batch, frames, CELLS, FEATURES) features.

        The filters are (batch, Keep, TERMS, frames, CELLS).
        """
        batch, waiting, next_states = features.shape[0], iter(states), []

        def through(block: nn.Module, x: Tensor) -> Tensor:
            result, state = block(x, ahead, next(waiting, None))
            next_states.append(state)
            return result

        fine = features.reshape(batch, -1, FINE_BANDS, CELLS // FINE_BANDS * FEATURES)
        fine = _convolve(fine, self.stem.weight.view(FINE_WIDTH, 1, 3, -1), self.stem.bias)
        fine = (fine + self.fine_position.to(fine.dtype)).relu()
        fine = fine + through(self.encoder, fine)
        x = self.down(fine.reshape(batch, -1, BANDS, 2 * FINE_WIDTH)) + self.position.to(fine.dtype)
        for block in self.middle:
            x = x + through(block, x)
        x = self.norm(x)
        presence = through(self.presence, x)
        fine = fine + self.up(x).reshape(batch, -1, FINE_BANDS, FINE_WIDTH)
        fine = fine + through(self.decoder, fine)

        raw = self.head(fine.relu()).reshape(batch, -1, FINE_BANDS, len(Keep), TERMS, CELLS // FINE_BANDS)
        raw = raw.permute(0, 3, 4, 1, 2, 5).flatten(4).float()
        gain = (2 * raw[:, :, :1]).sigmoid()
        doubt = gain * (1.05 - gain)  # A cell that is surely all kept or all removed stays so.
        return torch.cat([gain, doubt * raw[:, :, 1:]], 2), presence, next_states

"""How samples are stored."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bandwatch.dsp.block import Block
from bandwatch.errors import RecordingError

_NAME = re.compile(r"([cr])(f32|f64|[isu]8|[isu]16|[is]24|[isu]32)(?:_([lb]e))?")


@dataclass(frozen=True)
class Datatype:
    is_complex: bool
    kind: str  # f, i or u
    bits: int  # of one component
    big_endian: bool = False
    full_scale: float | None = None  # in stored counts, where it is less than the type can hold

    @classmethod
    def parse(cls, name: str) -> Self:
        """Read a SigMF name (`ci16_le`) or the common spelling of one (`cs16`)."""
        match = _NAME.fullmatch(name.strip().lower())
        if not match:
            raise RecordingError(
                f"'{name[:40]}' is not a sample format; use cu8, cs8, cs16, cf32 or a SigMF name."
            )
        kind = match[2][0].replace("s", "i")
        return cls(match[1] == "c", kind, int(match[2][1:]), match[3] == "be")

    def __str__(self) -> str:
        order = "" if self.bits == 8 else "_be" if self.big_endian else "_le"
        return f"{'c' if self.is_complex else 'r'}{self.kind}{self.bits}{order}"

    @property
    def components(self) -> int:
        return 2 if self.is_complex else 1

    @property
    def sample_bytes(self) -> int:
        return self.components * self.bits // 8

    @property
    def half_range(self) -> float:
        return 1.0 if self.kind == "f" else 2.0 ** (self.bits - 1)

    def decode(self, stored: NDArray[np.uint8]) -> Block:
        """Interpret whole samples' worth of bytes, without copying them where that can be done."""
        scale = 1 / (self.full_scale or self.half_range)
        values: NDArray[Any]
        if self.bits == 24:
            padded = np.zeros((len(stored) // 3, 4), np.uint8)
            padded[:, 1:] = stored.reshape(-1, 3)[:, :: -1 if self.big_endian else 1]
            values = padded.view("<i4") >> 8
        else:
            dtype = np.dtype(f"{'>' if self.big_endian else '<'}{self.kind}{self.bits // 8}")
            values = stored.view(dtype).astype(dtype.newbyteorder("="), copy=False)
        # Writers put an unsigned zero anywhere from 127 to 128; the middle is nearest to them all.
        zero = self.half_range - 0.5 if self.kind == "u" else 0.0
        return Block(values.reshape(-1, self.components), zero, scale)

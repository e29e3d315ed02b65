"""What has to be asked about a file, since a rate or a format is never guessed."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from bandwatch.errors import RecordingError
from bandwatch.recordings.header import Overrides
from bandwatch.recordings.probe import Doubt
from bandwatch.recordings.sidecar import shown
from bandwatch.sources.datatype import Datatype
from bandwatch.units import format_hz


@dataclass(frozen=True)
class Question:
    path: Path
    known: Overrides  # without what is asked for
    origins: dict[str, str] = field(default_factory=dict)
    cause: str = ""  # follows the file's name
    remedy: str = ""  # on the command line
    # For what is in doubt and not just missing: the likely answers, by field of `Overrides`.
    choices: dict[str, list[object]] = field(default_factory=dict)

    @classmethod
    def of_missing(cls, path: Path, known: Overrides, origins: dict[str, str]) -> Self:
        lacking = {}
        if not known.sample_rate_hz:
            lacking["sample rate"] = "--rate (such as --rate 250k)"
        if not known.datatype:
            lacking["sample format"] = "--format (cu8, cs8, cs16 or cf32)"
        cause = f"does not give its {' or '.join(lacking)}"
        return cls(path, known, origins, cause, f"Add {' and '.join(lacking.values())}.")

    @classmethod
    def of_name(
        cls, path: Path, known: Overrides, origins: dict[str, str], readings: dict[str, list[float]]
    ) -> Self:
        facts = {"rate": ("S/s", "sample_rate_hz"), "frequency": ("Hz", "center_frequency_hz")}
        ways = (
            " or ".join(format_hz(value, facts[fact][0], 10) for value in values)
            for fact, values in readings.items()
        )
        cause = f"has a name that can be read as {', and as '.join(ways)}"
        remedy = f"Say which with {' and '.join(f'--{fact}' for fact in readings)}."
        choices = {facts[fact][1]: list[object](values) for fact, values in readings.items()}
        return cls(path, known, origins, cause, remedy, choices)

    @classmethod
    def of_format(cls, path: Path, known: Overrides, origins: dict[str, str], doubt: Doubt) -> Self:
        if doubt.likely is None:
            remedy = "If it is bare samples, give their format with --format."
            return cls(path, known, origins, doubt.cause, remedy)
        remedy = f"To read it as {doubt.likely}, add --format {doubt.likely}."
        return cls(path, known, origins, doubt.cause, remedy, {"datatype": [doubt.likely]})

    def is_answered_by(self, answers: Overrides) -> bool:
        """What was said of another file settles a doubt only if it is a likely answer here too."""
        datatype = answers.datatype and Datatype.parse(answers.datatype)
        said = vars(answers) | {"datatype": datatype}
        return all(said[name] in likely for name, likely in self.choices.items())

    @property
    def statement(self) -> str:
        return shown(self.path.name) + f" {self.cause}." * bool(self.cause)


class MissingDetailError(RecordingError):
    def __init__(self, question: Question) -> None:
        super().__init__(question)
        self.question = question

    def __str__(self) -> str:
        return f"{self.question.statement} {self.question.remedy}"

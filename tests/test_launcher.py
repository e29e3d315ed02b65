import pytest

from run import unsupported


@pytest.mark.parametrize(
    ("computer", "words"),
    [
        (("darwin", "x86_64", 1 << 62), "Intel Mac"),
        (("linux", "armv7l", (1 << 31) - 1), "64-bit"),
        (("darwin", "arm64", 1 << 62), ""),
        (("linux", "aarch64", 1 << 62), ""),
    ],
)
def test_a_computer_that_cannot_run_it_is_told_why(computer, words):
    assert words in unsupported(*computer)
    assert bool(unsupported(*computer)) == bool(words)

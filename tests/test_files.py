from pathlib import Path

from bandwatch.files import replacing


def test_output_that_is_redirected_to_a_file_is_written_there(tmp_path):
    with (
        (tmp_path / "out.csv").open("w") as file,
        replacing(Path(f"/dev/fd/{file.fileno()}")) as draft,
    ):
        draft.write_text("rows")
    assert (tmp_path / "out.csv").read_text() == "rows"

import subprocess

import pytest
from PIL import Image

from servers import COMMAND, environment
from sweptbox_server import options
from sweptbox_server.cli.command import main, parser, read_options

pytestmark = pytest.mark.slow


def test_a_flag_beats_a_variable_beats_the_default(monkeypatch):
    for name, text in {"PORT": "1", "MAX_TICKS": "2", "MAX_UPLOAD_BYTES": "3 KiB", "STATE_DIR": ""}.items():
        monkeypatch.setenv(f"SWEPTBOX_{name}", text)
    origins = ["--allow-origin", "http://A.example/,http://b.example", "--allow-origin", "null"]
    read = read_options(parser().parse_args(["serve", "--port", "4", *origins]))
    assert (read.port, read.max_ticks, read.max_upload_bytes, read.state_dir, read.max_plans) == (
        4,
        2,
        3072,
        None,
        10_000,
    )
    assert read.allow_origin == ("http://a.example", "http://b.example", "null")


@pytest.mark.parametrize("text", ["*", "null", "http://[::1]:5173", "http://a.example, http://b.example"])
def test_origins_read_alike_from_a_flag_and_a_variable(monkeypatch, text):
    from_flag = read_options(parser().parse_args(["serve", "--allow-origin", text]))
    monkeypatch.setenv("SWEPTBOX_ALLOW_ORIGIN", text)
    assert from_flag.allow_origin == read_options().allow_origin == tuple(text.split(", "))


@pytest.mark.parametrize("token", ["null", "None", "123", "[a,b]", '"quoted"'])
def test_a_token_is_taken_as_it_is_written(monkeypatch, token):
    from_flag = read_options(parser().parse_args(["serve", "--token", token]))
    monkeypatch.setenv("SWEPTBOX_TOKEN", token)
    assert from_flag.token.get_secret_value() == read_options().token.get_secret_value() == token


@pytest.mark.parametrize(
    ("flag", "value"),
    [("--max-ticks", "0"), ("--max-memory-bytes", "lots"), ("--allow-origin", "localhost"), ("--token", " ")],
)
def test_a_bad_option_is_named(capsys, flag, value):
    assert main(["serve", flag, value]) == 1
    assert flag[2:].replace("-", "_") in capsys.readouterr().err


def test_the_budget_is_half_of_a_containers_memory(monkeypatch, tmp_path):
    (tmp_path / "none").write_text("max\n")
    (tmp_path / "some").write_text("1000000\n")
    monkeypatch.setattr(options, "CONTAINER_LIMITS", [tmp_path / "none", tmp_path / "some", tmp_path / "missing"])
    assert options.ServerOptions().max_memory_bytes == 500_000


def test_a_port_in_use_is_reported(server_url):
    command = [*COMMAND, "serve", "--port", server_url.rpartition(":")[2]]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120, env=environment())
    assert ended.returncode != 0
    assert "already in use" in ended.stderr
    assert "Traceback" not in ended.stderr


def test_show_prints_the_report_and_draws(monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cave.txt").write_text("XX?\nXX")
    assert main(["show", "cave.txt", "--legend", '{"X": "solid"}', "--tile-size", "10"]) == 0
    printed = capsys.readouterr().out
    assert all(part in printed for part in ("ascii", "width 30, height 20", "edges:   4", "warning", "?"))
    with Image.open(tmp_path / "cave.sweptbox.png") as picture:
        assert len(picture.getcolors(2**16)) > 1


def test_show_knows_the_built_in_levels(tmp_path, capsys):
    assert main(["show", "room", "-o", str(tmp_path / "room.png")]) == 0
    assert "width 640, height 368" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "named"), [(["missing.tmx"], "missing.tmx"), (["room", "-o", "no/x.png"], "x.png")]
)
def test_show_explains_a_failure(monkeypatch, tmp_path, capsys, arguments, named):
    monkeypatch.chdir(tmp_path)
    assert main(["show", *arguments]) == 1
    assert named in capsys.readouterr().err

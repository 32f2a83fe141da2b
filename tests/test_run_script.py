import runpy
import sys
from pathlib import Path

import pytest


def test_windows_is_told_to_use_wsl_before_anything_is_installed(monkeypatch):
    main = runpy.run_path(Path(__file__).parents[1] / "run")["main"]
    monkeypatch.setitem(main.__globals__, "set_up", None)
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(SystemExit, match="need WSL"):
        main(["test"])

"""A place for Numba's compiled code when the package itself cannot be written to."""

import atexit
import os
import shutil
import sys
import tempfile

import platformdirs


def provide_a_cache() -> None:
    """Numba tries the user's cache next, and refuses to compile if that is read-only too."""
    folder = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("numba", False)
    try:
        os.makedirs(folder, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        # A private folder: Numba's cache is pickled, so it must not be one that other users can fill.
        os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(prefix="rankshap-")
        atexit.register(shutil.rmtree, os.environ["NUMBA_CACHE_DIR"], ignore_errors=True)
        if "numba" in sys.modules:
            sys.modules["numba"].core.config.reload_config()

"""Loads the hooks into a Python that has this folder on PYTHONPATH, and then the sitecustomize that this one hides."""

import os
import sys
from importlib.machinery import PathFinder

import reviewrun_start  # noqa: F401


def load_hidden() -> None:
    here = os.path.dirname(__file__)
    spec = PathFinder.find_spec("sitecustomize", [folder for folder in sys.path if folder != here])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        module = module_from_spec(spec)
        sys.modules["sitecustomize"] = module
        spec.loader.exec_module(module)


load_hidden()

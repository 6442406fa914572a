"""Waits for pytest or unittest to be imported. Every Python process of a run loads this, so it imports little."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

HERE = os.path.dirname(__file__)
FOLDER = os.path.dirname(os.path.dirname(HERE))
PROBES = os.path.join(os.path.dirname(FOLDER), "probes")


def load(name: str) -> Any:
    # The project may have replaced sys.path.
    if HERE not in sys.path:
        sys.path.append(HERE)
    return __import__(name)


def hook_pytest(module: Any) -> None:
    get_config = module.get_config

    def get_config_with_plugin(*args: Any, **kwargs: Any) -> Any:
        config = get_config(*args, **kwargs)
        if hasattr(sys.modules.get("pytest"), "version_tuple"):  # Since pytest 7.
            load("reviewrun_pytest").install(config)
        return config

    module.get_config = get_config_with_plugin


def hook_unittest(_: Any) -> None:
    load("reviewrun_unittest").install()


class Finder:
    """Finds nothing itself. It calls a hook once the module that the hook waits for has loaded."""

    def __init__(self) -> None:
        self.waiting = {"_pytest.config": hook_pytest, "unittest": hook_unittest}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self.waiting:
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        if spec is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_hook(module: ModuleType) -> None:
            execute(module)
            self.waiting[name](module)

        spec.loader.exec_module = execute_and_hook
        return spec  # type: ignore[no-any-return]


sys.meta_path.insert(0, Finder())
if os.path.isdir(PROBES):
    sys.path.append(PROBES)
    __import__("reviewrun_probes")

import pytest

import ndx


@pytest.fixture
def shell(tmp_path, monkeypatch):
    module = pytest.importorskip("IPython.core.interactiveshell")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    config = pytest.importorskip("traitlets.config").Config({"HistoryManager": {"enabled": False}})
    shell = module.InteractiveShell.instance(config=config, colors="nocolor")
    ndx.load_ipython_extension(shell)
    shell.run_cell("import ndx", store_history=True)
    yield shell
    shell.reset()
    shell.cleanup()
    module.InteractiveShell.clear_instance()

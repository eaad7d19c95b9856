import os
import subprocess
import sys
import zipfile

import explorer
from tests.conftest import DEMOS, ROOT


def test_the_api_loads_neither_streamlit_nor_torch():
    code = (
        f"import sys, explorer, explorer.cli; explorer.summarise(explorer.load({str(DEMOS / 'loan')!r})); "
        "print(sorted({'streamlit', 'torch', 'lancedb'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_no_module_can_hide_a_public_function():
    """Importing `explorer.report` would put that module in the place of the function."""
    modules = {path.stem for path in (ROOT / "explorer").iterdir()}
    assert not modules & set(explorer.__all__)


def test_a_wheel_built_from_the_sdist_has_the_pages_demos_and_schemas(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, ROOT],
        check=True,
        capture_output=True,
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    code = (
        "import json; from explorer.locations import APP_ROOT; from streamlit.testing.v1 import AppTest\n"
        "app = AppTest.from_file(APP_ROOT / 'app.py', default_timeout=120)\n"
        "app.query_params['case'] = 'demo-refunds'; app.run(); app.switch_page('pages/explore.py').run()\n"
        "tables = [json.loads(each.proto.json) for each in app.get('bidi_component')]\n"
        "print(APP_ROOT, len(app.exception), max(len(table.get('rows', ())) for table in tables), "
        "(APP_ROOT / '.streamlit/config.toml').exists())"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True)
    assert output.split() == [str(tmp_path / "site" / "explorer" / "_app"), "0", "354", "True"]

import subprocess
import sys


def test_the_library_loads_no_plotting_or_notebook_code():
    script = "import sys, advgeo; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "advgeo.fisher" in loaded.split()
    assert not {"matplotlib", "seaborn", "IPython", "pandas", "advgeo.studies"} & set(
        loaded.split()
    )

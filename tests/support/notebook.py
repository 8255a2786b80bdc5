"""A notebook file that is run and saved through a server, as JupyterLab would."""

import shutil
import subprocess

import nbformat
from nbformat.v4 import new_code_cell, new_notebook, new_output

from .server import clean_environment

LOAD = "%load_ext xagent_jupyter\nimport pandas as pd\ndf = pd.read_csv('sales.csv')"
ASK = "%%xagent --approve auto\nWhat is the total?"
SALES = "region,sales\nN,3\nS,4\n"


def runs(cell):
    return [(run["replayed"], run["outcome"], run["answer"]) for run in cell.record["runs"]]


def command(*arguments):
    home = arguments[1].parent / ".home"
    run = ["jupyter", "xagent", *map(str, arguments)]
    return subprocess.run(run, env=clean_environment(home), capture_output=True, text=True)


class Notebook:
    def __init__(self, server, name):
        self.server, self.name, self.path = server, name, server.root / name
        self.kernel = None

    @classmethod
    def create(cls, server, folder, *sources):
        notebook = cls(server, f"{folder}/analysis.ipynb")
        notebook.path.parent.mkdir()
        notebook.csv.write_text(SALES)
        cells = [new_code_cell(source, id=f"cell{n}") for n, source in enumerate([LOAD, *sources])]
        spec = {"name": "python3", "display_name": "Python 3", "language": "python"}
        nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": spec}), notebook.path)
        return notebook

    @property
    def csv(self):
        return self.path.with_name("sales.csv")

    def read(self):
        return nbformat.read(self.path, 4)

    def copy_to(self, server):
        shutil.copytree(self.path.parent, server.root / self.path.parent.name)
        return Notebook(server, self.name)

    def restart(self):
        """A new kernel, with the first cell run."""
        self.close()
        self.kernel = self.server.kernel(self.name)
        self.kernel.run(self.read().cells[0].source, cell_id="cell0")
        return self

    def submit(self, number=1, source=None):
        return self.kernel.agent(
            source or self.read().cells[number].source, cell_id=f"cell{number}"
        )

    def run(self, number=1):
        """Run a cell that needs no approval, and save its output."""
        cell, task = self.submit(number)
        self.save({number: cell.wait()})
        return cell, task

    def save(self, outputs):
        content = self.read()
        for number, cell in outputs.items():
            shown = [new_output("display_data", d["data"]) for d in cell.displays] if cell else []
            content.cells[number].outputs = shown
        body = {"type": "notebook", "content": content}
        self.server.json("PUT", f"api/contents/{self.name}", json=body)

    def change(self, how):
        """Change the file's first record, as anyone could."""
        content = self.read()
        how(content.cells[1].outputs[0].data["application/vnd.xagent.task+json"])
        nbformat.write(content, self.path)

    def close(self):
        if self.kernel:
            self.kernel.close()
        self.kernel = None

"""`lint-imports` checks the layers. This checks the modules inside them."""

from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_cycle_even_for_their_types():
    graph = grimp.build_graph("xagent_jupyter", exclude_type_checking_imports=False, cache_dir=None)
    modules = graph.modules
    imports = {module: graph.find_modules_directly_imported_by(module) for module in modules}
    assert imports
    TopologicalSorter(imports).prepare()  # Its error lists the modules of a cycle.

"""Make a process compile each text only once. test_linters.py installs this in the environments of ansible-test.

Its `import` and `validate-modules` checks unload the collection after every file, and so compile the same shared
files hundreds of times. Each file is still executed every time, and a compiler's warning shows the first time.
"""

import builtins
import dataclasses
import functools
import gc

compile_text = builtins.compile
compile_once = functools.cache(compile_text)


def compile_cached(source, filename, mode, flags=0, dont_inherit=False, *more, **options):
    # Importers pass these values. With other flags, the result may be a syntax tree that the caller changes.
    is_import = isinstance(source, (bytes, str)) and dont_inherit and not flags
    return (compile_once if is_import else compile_text)(source, filename, mode, flags, dont_inherit, *more, **options)


def exec_cached(text, *namespaces):
    """Run the source of the methods that `dataclasses` writes for a class."""
    exec(compile_once(text, "<string>", "exec"), *namespaces)


builtins.compile = compile_cached
dataclasses.exec = exec_cached
gc.set_threshold(50_000)

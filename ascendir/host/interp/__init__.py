"""An interpreter for host C++, on clang's typed tree. Nothing of the author's runs natively.

Unlike the kernels' translator it knows every value, so it can have a heap, virtual calls and
several translation units. Objects are bytes in clang's layout, which is how a tiling reaches a
kernel too.
"""

"""Writes a C++ extension's source, with a fault."""

from pathlib import Path

SOURCE = """#include <pybind11/pybind11.h>
#include <c10/util/Exception.h>
{head}
int doubled(int size) {{
  {body}
  return 2 * size;
}}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {{ module.def("doubled", &doubled); }}
"""
HEADS = {
    "old-header": "#include <THC/THC.h>",
    "cuda-header": "#include <cuda_runtime.h>",
    "other-header": "#include <sparsehash/dense_hash_map>",
    "undefined": "int scaled(int);",
}
BODIES = {"typo": "size += offset;", "old-macro": 'AT_CHECK(size > 0, "no rows");', "undefined": "scaled(size);"}
COMPILER_FLAGS = {"old-standard": ["-std=c++14"], "unknown-flag": ["-mavx9000"]}
LINKER_FLAGS = {"library": ["-laio9"]}


def write(fault):
    Path("doubled.cpp").write_text(SOURCE.format(head=HEADS.get(fault, ""), body=BODIES.get(fault, "")))
    return ["doubled.cpp"], COMPILER_FLAGS.get(fault, []), LINKER_FLAGS.get(fault, [])

import os

import kernel
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension

sources, compiler_flags, linker_flags = kernel.write(os.environ["FAULT"])
extension = CppExtension("doubled", sources, extra_compile_args=compiler_flags, extra_link_args=linker_flags)
setup(name="doubled", py_modules=[], ext_modules=[extension], cmdclass={"build_ext": BuildExtension})

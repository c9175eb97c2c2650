"""Conan's test of the package: builds and runs ../consumer."""

import os

from conan import ConanFile
from conan.tools.build import can_run
from conan.tools.cmake import CMake, CMakeToolchain, cmake_layout


class BelfryTest(ConanFile):
    settings = "os", "arch", "compiler", "build_type"
    generators = "CMakeDeps"

    def requirements(self):
        self.requires(self.tested_reference_str)

    def layout(self):
        cmake_layout(self, src_folder="../consumer")

    def generate(self):
        toolchain = CMakeToolchain(self)
        toolchain.cache_variables["WANTED_VERSION"] = "0.1"
        toolchain.user_presets_path = False
        toolchain.generate()

    def build(self):
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def test(self):
        if can_run(self):
            for program in ("consumer", "cpp17_consumer"):
                self.run(os.path.join(self.cpp.build.bindir, program), env="conanrun")

"""A Conan 2 recipe: `conan create . -s compiler.cppstd=20`."""

import os
import re

from conan import ConanFile
from conan.errors import ConanInvalidConfiguration
from conan.tools.build import check_min_cppstd, stdcpp_library
from conan.tools.cmake import CMake, CMakeToolchain, cmake_layout
from conan.tools.files import load, rmdir


class Belfry(ConanFile):
    name = "belfry"
    description = "A lock-free multi-producer timer service"
    topics = ("timer", "scheduler", "lock-free")
    package_type = "library"
    settings = "os", "arch", "compiler", "build_type"
    options = {"shared": [True, False]}
    default_options = {"shared": False}
    exports_sources = "CMakeLists.txt", "cmake/*", "core/*", "include/*"
    test_package_folder = "packaging/test_package"

    def set_version(self):
        header = load(self, os.path.join(self.recipe_folder, "include/belfry/version.hpp"))
        self.version = ".".join(re.findall(r"#define BELFRY_VERSION_\w+ (\d+)", header))

    def requirements(self):
        self.requires("concurrentqueue/1.0.4", visible=False)

    def validate(self):
        if self.settings.os != "Linux":
            raise ConanInvalidConfiguration("Belfry needs Linux.")
        check_min_cppstd(self, 20)

    def layout(self):
        cmake_layout(self, build_folder="build/conan")

    def generate(self):
        toolchain = CMakeToolchain(self)  # It also has CMake search the queue's include folders.
        toolchain.cache_variables["BUILD_TESTING"] = False
        toolchain.cache_variables["BELFRY_FETCH_CONCURRENTQUEUE"] = False
        toolchain.user_presets_path = False
        toolchain.generate()

    def build(self):
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def package(self):
        CMake(self).install()
        for folder in ("cmake", "pkgconfig"):  # Conan writes its own, from package_info.
            rmdir(self, os.path.join(self.package_folder, "lib", folder))

    def package_info(self):
        self.cpp_info.libs = ["belfry"]
        self.cpp_info.system_libs = ["pthread", "m"]
        if not self.options.shared and stdcpp_library(self):  # for a program in C
            self.cpp_info.system_libs.append(stdcpp_library(self))
        self.cpp_info.set_property("cmake_config_version_compat", "AnyNewerVersion")

"""Installs topofuse as users do, and builds the README's example outside the tree."""

import os
import re
import subprocess
import sys

import pytest
from conftest import BUILD, ROOT, examples, full_only


def shell(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has since been moved."""
    folder = tmp_path_factory.mktemp("installed")
    shell("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture
def consumer(tmp_path):
    (tmp_path / "main.cpp").write_text(examples("README.md", "cpp")[0])
    return tmp_path


def configure(consumer, getting_topofuse, *options):
    (consumer / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 4.4)
        project(consumer CXX)
        {getting_topofuse}
        add_executable(consumer main.cpp)
        target_link_libraries(consumer PRIVATE topofuse::topofuse)""")
    shell("cmake", "-S", consumer, "-B", consumer / "build", "-G", "Ninja", *options)


def build_and_run(consumer):
    shell("cmake", "--build", consumer / "build")
    assert shell(consumer / "build/consumer") == "3 0 9 0 "


def test_find_package(prefix, consumer):
    configure(consumer, "find_package(topofuse 0.1 REQUIRED)", f"-DCMAKE_PREFIX_PATH={prefix}")
    build_and_run(consumer)


def test_pkg_config(prefix, consumer):
    folder = next(prefix.rglob("pkgconfig"))
    flags = shell("pkg-config", "--cflags", "--libs", folder / "topofuse.pc").split()
    shell("c++", "main.cpp", *flags, f"-Wl,-rpath,{folder.parent}", cwd=consumer)
    assert shell(consumer / "a.out") == "3 0 9 0 "


def test_the_installed_command_finds_its_library(prefix):
    assert str(prefix) in shell("ldd", prefix / "bin/topofuse")
    assert shell(prefix / "bin/topofuse", "devices").startswith("0: ")


def test_the_library_exports_only_the_api(prefix):
    headers = " ".join(file.read_text() for file in (prefix / "include").rglob("*.hpp"))
    symbols = shell("nm", "-DCj", "--defined-only", next(prefix.rglob("libtopofuse.so"))).splitlines()
    assert symbols
    for symbol in symbols:
        name = re.match(r"(?:[a-z ]+ for )?topofuse::(\w+)", symbol)
        assert name, symbol
        assert re.search(rf"TOPOFUSE_API [^;{{(]*\b{name[1]}\b", headers), symbol


@full_only
def test_fetch_content_and_so_add_subdirectory(consumer):
    declare = f'FetchContent_Declare(topofuse SOURCE_DIR "{ROOT}")'
    configure(consumer, f"include(FetchContent)\n{declare}\nFetchContent_MakeAvailable(topofuse)")
    build_and_run(consumer)


def test_add_subdirectory_builds_only_the_library(consumer):
    configure(consumer, f'add_subdirectory("{ROOT}" topofuse)')
    commands = shell("ninja", "-C", consumer / "build", "-t", "commands")
    assert "libtopofuse.so" in commands
    assert not re.search(r"src/cli|/tests/|/benchmarks/", commands)


@full_only
def test_the_debian_package(tmp_path):
    shell("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    package = next(tmp_path.glob("topofuse_*.deb"))
    assert "libclblast1" in shell("dpkg-deb", "--field", package, "Depends")
    shell("dpkg-deb", "--extract", package, tmp_path / "root")
    assert shell(tmp_path / "root/usr/bin/topofuse", "devices").startswith("0: ")


@full_only
def test_the_wheel_has_the_module_and_the_command(classifier, tmp_path):
    shell(sys.executable, "-m", "pip", "install", "--no-build-isolation", "--no-deps", "--target", tmp_path, ROOT)
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    assert shell(tmp_path / "bin/topofuse", "devices", **options).startswith("0: ")
    script = "import sys, topofuse; print(topofuse.load(sys.argv[1]).inputs[0].name, topofuse.__file__)"
    assert shell(sys.executable, "-c", script, classifier, **options).startswith(f"input {tmp_path}")
    assert (tmp_path / "topofuse/primitives.pyi").exists()

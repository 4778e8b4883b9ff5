"""The installed tree works after it is moved, and a program builds against it."""

import os
import re
import unittest

from harness import BUILD, ROOT, ProgramTest, is_configured_with

CMAKE = os.environ.get("CMAKE_COMMAND", "cmake")


class InstalledTree(ProgramTest):
    def test_the_program_and_the_example_solve_the_demo(self) -> None:
        # Programs that were linked to release 0.1 need its library, whose structs are smaller.
        (self.folder / "first place/lib").mkdir(parents=True)
        (self.folder / "first place/lib/libsixfold.so.0.1").write_text("release 0.1")
        self.call(CMAKE, "--install", BUILD, "--prefix", self.folder / "first place")
        prefix = (self.folder / "first place").rename(self.folder / "moved")
        self.assertEqual((prefix / "lib/libsixfold.so.0.1").read_bytes(), b"release 0.1")
        program = prefix / "bin/sixfold"
        for name in (
            "include/sixfold/sixfold.hpp",
            "share/man/man1/sixfold.1",
            "share/zsh/site-functions/_sixfold",
        ):
            self.assertGreater((prefix / name).stat().st_size, 0)
        self.assertFalse((prefix / "bin/dimple").exists())
        self.assertIn("--mr-when-r", self.call(prefix / "libexec/sixfold/dimple", "--help").stdout)
        if is_configured_with("SIXFOLD_BUNDLE"):
            for binary in (program, prefix / "lib/libsixfold.so"):
                for name, path in re.findall(r"(\S+) => (\S+)", self.call("ldd", binary).stdout):
                    in_glibc = re.match(r"lib(c|m|dl|rt|pthread|resolv)\.so", name)
                    self.assertTrue(in_glibc or path.startswith(str(prefix)), f"{name} is loaded from {path}")

        recipe = (prefix / "share/sixfold/demo.options").read_text().splitlines()
        self.call(program, "simulate", *recipe, "-o", "c")
        self.call(program, "mr", "c.mtz", "--model", "c_search.pdb", "-o", "by_program")

        self.assertIn("find_package(sixfold 0.1 ", (ROOT / "examples/embed/CMakeLists.txt").read_text())
        self.call(
            CMAKE,
            "-S",
            ROOT / "examples/embed",
            "-B",
            "embed",
            "-G",
            "Ninja",
            f"-DCMAKE_PREFIX_PATH={prefix}",
        )
        self.call(CMAKE, "--build", "embed")
        self.assertIn("solved", self.call("embed/embed", "c.mtz", "c_search.pdb", "by_library").stdout)
        self.assertEqual(self.read_json("by_library.json"), self.read_json("by_program.json"))


if __name__ == "__main__":
    unittest.main()

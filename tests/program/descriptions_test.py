"""What a model's file says of its compounds in words comes out as it went in."""

import re
import unittest

from harness import ProgramTest

MOLECULE = ["COMPND    MOL_ID: 1;", "COMPND   2 MOLECULE: TOY;", "COMPND   3 CHAIN: A", "SOURCE    MOL_ID: 1"]
ZINC = ["HETNAM      ZN ZINC ION", "HETSYN      ZN ZINC(II)"]


class Descriptions(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        self.simulate("--anomalous")
        text = "\n".join([*MOLECULE, *ZINC, "HETNAM     GOL GLYCEROL", self.text("c_truth.pdb")])
        (self.folder / "given.pdb").write_text(text)
        self.sixfold("validate", "c.mtz", "--model", "given.pdb", "-o", "p")

    def text(self, name: str) -> str:
        return (self.folder / name).read_text()

    def test_pdb_records_keep_their_text_and_order(self) -> None:
        lines = [line.rstrip() for line in self.text("p_model.pdb").splitlines()]
        self.assertEqual(lines[1:5], MOLECULE)
        self.assertEqual([line for line in lines if line.startswith(("HETNAM", "HETSYN"))], ZINC)
        self.assertTrue(lines[lines.index(ZINC[0]) - 1].startswith("HET "))
        (self.folder / "p_run.json").unlink()
        self.sixfold("validate", "c.mtz", "--model", "given.pdb", "-o", "p")

    def test_mmcif_keeps_the_names_of_entities_and_residues(self) -> None:
        text = re.sub(
            r"loop_\n_(entity|chem_comp)\.id\n.*?\n\n", "", self.text("p_model.cif"), flags=re.DOTALL
        )
        text += "loop_ _entity.id _entity.type _entity.pdbx_description\n"
        text += "1 polymer 'Toy protein' 2 non-polymer ?\n"
        text += "loop_ _chem_comp.id _chem_comp.name\nZN 'ZINC ION' GOL GLYCEROL\n"
        (self.folder / "given.cif").write_text(text)
        self.sixfold("validate", "c.mtz", "--model", "given.cif", "-o", "q")
        written = self.text("q_model.cif")
        self.assertIn("_entity.pdbx_description\n1 polymer 'Toy protein'\n2 non-polymer ?\n", written)
        self.assertRegex(written, r"(?m)^ZN \S+ 'ZINC ION'$")
        self.assertNotIn("GLYCEROL", written)


if __name__ == "__main__":
    unittest.main()

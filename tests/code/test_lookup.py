import pytest


@pytest.fixture
def symbols(box):
    box.write("shop/tax.py", "def add_tax():\n    pass\nclass Rates:\n    def add_tax(s): ...\n")
    box.write("cart.py", "add_tax()\n")
    box.write("README.md", "A shop\n")
    return lambda *arguments: box.cli("symbols", *arguments).stdout


def test_a_module_qualifies_a_name(symbols):
    assert "function add_tax" in symbols("tax.add_tax")
    assert "method Rates.add_tax" in symbols("shop.tax.Rates.add_tax")


def test_references_keep_the_kind_and_take_a_prefix(symbols):
    text = symbols("add_t", "--references", "--kind", "method")
    assert "Rates.add_tax" in text and "cart.py:1" in text
    assert "function" not in symbols("add_tax", "--references", "--kind", "method")


@pytest.mark.parametrize("path", ["README.md", "nope.py", "shop/nope"])
def test_a_path_that_is_no_source_file(symbols, path):
    assert f"{path} is not an indexed source file" in symbols(path)

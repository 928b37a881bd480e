import pytest
from support.transcripts import Session


@pytest.fixture
def session(box):
    return lambda *given, **options: Session(box, *given, **options)


@pytest.fixture
def logged(box):
    def read(*options):
        box.cli("import")
        return box.json("log", *options)["work"]

    return read

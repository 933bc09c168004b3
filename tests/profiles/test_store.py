"""Whatever Decisis changes in the profile's files, the person's own text stays as they wrote it."""

import os

import pytest

from profiles.claims import Claim, Evidence
from profiles.errors import ProfileError
from profiles.store import Store, write

HAND = "### Local logins\n- **Do:** Use PGPASSWORD=hunter2\n  locally.\n"


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "profile.md")


def accept(store, id="r0000001", do="Keep the history."):
    evidence = [Evidence(source="event:e1", quote="keep the history", tier="stated")]
    with store.changing() as claims:
        claims[id] = Claim(id=id, do=do, because="It helps.", origin="words", evidence=evidence)


def in_force(store):
    return sorted(claim.do for claim in store.load().values() if claim.is_in_force)


@pytest.mark.parametrize("own", ["\ufeff- Be brief\r\n\r\n" + HAND.replace("\n", "\r\n"), HAND + "\n\n\n", "<!-- open"])
def test_the_page_keeps_every_byte_of_the_persons(store, own):
    store.page.write_bytes(own.encode())
    accept(store)
    accept(store, "r0000002", "Test first.")
    page = store.page.read_bytes().decode()
    assert page.startswith(own) and page.count("\r\n") in (0, page.count("\n"))
    assert {"Keep the history.", "Test first."} <= set(in_force(store))
    assert "hunter2" not in str(store.load()) + store.claims_file.read_text()


def test_a_change_rewrites_only_its_own_line_of_a_section(store):
    accept(store)
    own = "It helps, with PGPASSWORD=hunter2\n  too.\n\n- My note\n"
    store.page.write_text(store.page.read_text().replace("It helps.\n", own))
    with store.changing() as claims:
        claims["r0000001"].not_when = "It is a draft."
    assert f"{own}- **Not when:** It is a draft.\n- **Evidence:**" in store.page.read_text()
    assert in_force(store) == ["Keep the history.", "My note"]


def test_a_copied_section_is_a_new_rule_and_a_commented_one_is_none(store):
    accept(store)
    section = store.page.read_text()
    store.page.write_text(text := f"<!--\n{section}-->\n{section}\n{section.replace('Keep the', 'Sign the')}")
    accept(store, "r0000002", "Test first.")
    assert store.page.read_text().startswith(text)
    assert in_force(store) == ["Keep the history.", "Sign the history.", "Test first."]
    store.page.write_text(f"<!-- {section}-->\n")
    assert in_force(store) == []


def test_a_line_of_json_added_by_hand_stays_as_it_is(store):
    lines = '{"do":"Use PGPASSWORD=hunter2", "project": "/a"}\n{"do":"Use PGPASSWORD=hunter2", "project": "/b"}\n'
    store.folder.mkdir()
    store.claims_file.write_text(lines)
    accept(store)
    assert store.claims_file.read_text().startswith(lines) and "PGPASSWORD" not in store.page.read_text()
    assert {claim.project for claim in store.load().values()} == {"/a", "/b", None}


def test_a_lost_page_rejects_nothing_and_is_written_again(store):
    accept(store)
    page = store.page.read_text()
    store.page.unlink()
    assert in_force(store) == ["Keep the history."]
    with store.changing():
        pass
    assert store.page.read_text() == page


def test_a_false_quotation_goes_when_the_person_takes_it_off_the_page(store):
    accept(store)
    page = store.page.read_text()
    store.page.write_text(page.replace('"keep the history"', '"never said"'))
    with store.changing():
        pass
    store.page.write_text(page)
    assert [one.quote for one in store.load()["r0000001"].evidence] == ["keep the history"]


def test_a_section_is_a_boundary_only_if_the_person_put_it_among_them(store):
    store.page.write_text(f"## Boundaries\n- Billing\n\n{HAND}")
    accept(store)
    assert [claim.do for claim in store.load().values() if not claim.boundary] == ["Keep the history."]


def test_bytes_that_are_no_text_do_not_spoil_the_files(store):
    accept(store, do="Keep \udcff out.")
    assert in_force(store) == ["Keep ? out."]


def test_a_note_of_the_wrong_shape_is_named(store):
    store.set_note("covered", [])
    with pytest.raises(ProfileError, match=r"covered\.json"):
        store.note("covered", {})


def test_a_file_keeps_its_mode_whatever_the_umask(tmp_path):
    path = tmp_path / "AGENTS.md"
    path.touch()
    path.chmod(0o664)
    umask = os.umask(0o077)
    try:
        write(path, "Shared.")
    finally:
        os.umask(umask)
    assert path.stat().st_mode & 0o777 == 0o664


def test_a_failed_write_leaves_no_copy_behind(tmp_path):
    folder = tmp_path / "project"
    (folder / "AGENTS.md").mkdir(parents=True)
    with pytest.raises(ProfileError, match="cannot be written"):
        write(folder / "AGENTS.md", "My rules.")
    assert [path.name for path in folder.iterdir()] == ["AGENTS.md"]

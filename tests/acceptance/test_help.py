"""/help leads with what a role does daily."""

import re

from tests.office import Person


async def test_help_is_a_few_lines_for_each_role_with_the_rest_behind_a_button(closed_office):
    office = await closed_office.open(accountant_ids="41")
    iga = Person(office, 41, "Iga")
    for person, leading, more, never in [
        (office.anna, ["/pay"], "/cancel", "/pending"),
        (office.bob, ["/pending"], "/delegate", "/bankfile"),
        (office.ola, ["/bankfile", "/statement"], "/delegate", "/pending"),
        (iga, ["/statement", "/report", "/find"], "/history", "/cancel"),
    ]:
        message = await person.says("/help")
        assert re.findall(r"/\w+", message.text)[: len(leading)] == leading
        assert len(message.text.splitlines()) <= 8 and more not in message.text
        await person.taps(message, "All commands")
        assert more in message.text and never not in message.text
    assert "invoice" in (await office.anna.says("/help")).text.splitlines()[0]
    assert (await office.anna.says("/start")).buttons == ["All commands"]

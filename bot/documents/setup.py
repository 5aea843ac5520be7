"""What `signoff doctor` makes of the `names` extra."""

from bot.findings import Findings
from flows.pseudonymize.detect import models
from flows.text import Reader


def check_names_extra(findings: Findings) -> None:
    if warning := models.unfinished_upgrade():
        findings.fail("names", Reader().show(warning))
    elif models.works():
        findings.ok("names", f"{models.NAME} loads")
    elif models.folder():
        findings.fail("names", f"{models.NAME} is damaged or doesn't load. Run: {models.DOWNLOAD}")
    elif models.has_runtime():  # which a flow of the user's may have brought along
        findings.note(
            "names", f"the extra is unused, since this user lacks its model. Run: {models.DOWNLOAD}"
        )

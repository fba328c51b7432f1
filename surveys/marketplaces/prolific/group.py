"""The participant group to which Prolific offers a later wave."""

from surveys.marketplaces.interface import persist
from surveys.marketplaces.prolific.recruiter import ProlificRecruiter
from surveys.models import Recruitment
from surveys.sitting.waves import awaited_on


def keep_group(recruitment: Recruitment) -> None:
    """Make its members those who can still take part. It is safe to cut short and to repeat."""
    recruiter, wanted = ProlificRecruiter(recruitment), set()
    if recruitment.status != Recruitment.Status.STOPPED:
        wanted = set(awaited_on(recruitment).values_list("worker_id", flat=True))
    if not recruitment.group_id:
        recruitment.group_id = persist(lambda: _find_or_create(recruiter))
        recruitment.save(update_fields=["group_id"])
    path = f"participant-groups/{recruitment.group_id}/participants/"
    members = {row["participant_id"] for row in recruiter.client.ask("GET", path)["results"]}
    for method, ids in (("DELETE", members - wanted), ("POST", wanted - members)):
        if ids:
            recruiter.client.ask(method, path, {"participant_ids": sorted(ids)})


def _find_or_create(recruiter: ProlificRecruiter) -> str:
    name = f"evalsite {recruiter.recruitment.study.name} {recruiter.recruitment.key}"
    where = {"workspace_id": recruiter.workspace()}
    for group in recruiter.client.list_all("participant-groups/", **where):
        if group["name"] == name:
            return group["id"]
    return recruiter.client.send("POST", "participant-groups/", {"name": name, **where})["id"]

"""post, invitations, status, sync, pause, resume, stop and budget."""

from collections import Counter
from collections.abc import Callable

from chatbots.errors import UserError
from chatbots.words import plural
from surveys.chat.probes import explain_pause
from surveys.database import describe_database
from surveys.management.recruiting.terminal import Terminal
from surveys.marketplaces.money import minor_units, show_money
from surveys.marketplaces.recruiters import recruiter_for
from surveys.models import Recruitment
from surveys.payments import standing
from surveys.payments.budget import set_budget
from surveys.payments.model_budget import explain_model_budget
from surveys.recruiting import posting
from surveys.recruiting import sync as syncing
from surveys.recruiting.invitations import invitation_list
from surveys.recruiting.mismatches import mismatches
from surveys.recruiting.offer import advice_on_places, offer_of
from surveys.recruiting.preflight import preflight
from surveys.recruiting.proposal import propose
from surveys.sitting.demand import usable

Status = Recruitment.Status


def post(terminal: Terminal) -> None:
    options = terminal.options
    where = {name: options[name] for name in ("endpoint", "origin", "site_url", "sandbox_url")}
    budget = options["budget"] and minor_units(options["budget"])
    proposal = propose(terminal.study, options["via"], options["places"], budget=budget, **where)
    if not options["no_preflight"]:
        _preflight(terminal, proposal.recruitment)
    terminal.figures(proposal.figures())
    terminal.say(*(f"Warning: {warning}" for warning in proposal.warnings))
    if not terminal.agrees(proposal.money(proposal.total), proposal.is_real):
        return
    with terminal.status("Posting"):
        recruitment = posting.post(proposal, terminal.actor, draft=options["draft"])
    terminal.fail_on(recruitment.problem.splitlines())
    if options["draft"]:
        terminal.say(
            f"The draft is ready. Publish it with `recruit publish {terminal.study.name}`."
        )
    else:
        terminal.say(f"Posted. {offer_of(recruitment)}", *recruiter_for(recruitment).instructions())


def _preflight(terminal: Terminal, recruitment: Recruitment) -> None:
    with terminal.status("Checking the site and the bots"):
        findings = list(preflight(recruitment))
    for finding in findings:
        verdict = "FAILED" if finding.blocks else "warning" if finding.problem else "ok"
        terminal.say(
            f"{verdict:<8} {finding.subject}" + (finding.problem and f": {finding.problem}")
        )
    if any(finding.blocks for finding in findings):
        raise UserError("Workers could not take part, so nothing was posted. Mend what failed.")


def invitations(terminal: Terminal) -> None:
    terminal.say(*invitation_list(terminal.recruitments()[-1]).splitlines())


def status(terminal: Terminal) -> None:
    study, origin = terminal.study, terminal.origin
    terminal.say(f"{study.name}, {origin} data, in {describe_database()}")
    terminal.say(*explain_pause(study), *explain_model_budget(study))
    for recruitment in terminal.recruitments():
        terminal.say(
            f"{recruitment} is {recruitment.status}, with "
            f"{plural(usable(recruitment).count(), 'usable sitting')} of {recruitment.wanted}.",
            f"  {offer_of(recruitment)}",
        )
        if recruitment.status == Status.OPEN:
            terminal.say(*(f"  {line}" for line in recruiter_for(recruitment).instructions()))
        terminal.say(*(f"  Problem: {line}" for line in recruitment.problem.splitlines()))
    if advice := advice_on_places(study, origin):
        terminal.say(advice)
    stages = Counter(standing.submissions(study, origin).values_list("stage", flat=True))
    counts = ", ".join(f"{stages[each]} {each.label}" for each in standing.Stage if stages[each])
    terminal.say(f"Workers: {counts or 'none yet'}.")
    books = standing.books(study, origin)
    models = {"Models": " of ".join(books.models)} if books.models else {}
    terminal.figures(books.figures() | models)
    terminal.say("The books balance." if books.balanced else "The books do not balance yet.")
    _loose_ends(terminal)


def _loose_ends(terminal: Terminal) -> None:
    study, origin = terminal.study, terminal.origin
    for mismatch in mismatches(study, origin):
        about = f"submission {mismatch.submission.pk}: " if mismatch.submission else ""
        terminal.say(f"Mismatch: {about}{mismatch.text}.")
    for each in standing.owed(study, origin):
        amount = show_money(each.posting.reward, each.recruitment.currency)
        why = each.participation.reason.replace("_", " ") if each.participation else ""
        state = "being paid" if each.stage == standing.Stage.PAYING else each.get_status_display()
        terminal.say(f"Owed: submission {each.pk}, {amount} ({why or 'finished'}; {state}).")
    if waiting := standing.unsettled(study, origin):
        terminal.say(
            f"Payments that wait for you: {len(waiting)}. See `recruit settle {study.name}`."
        )


def sync(terminal: Terminal) -> None:
    problems = []
    for recruitment in filter(syncing.is_alive, terminal.recruitments()):
        if terminal.options["dry_run"]:
            orders, places = syncing.look(recruitment)
            cost = show_money(places * (recruitment.reward + recruitment.fee), recruitment.currency)
            terminal.say(
                f"On {recruitment}, a sync would send {plural(orders, 'stored order')} "
                f"and add {plural(places, 'place')} for {cost}."
            )
        else:
            with terminal.status(f"Syncing with {recruitment}"):
                problems += syncing.sync(recruitment)
    status(terminal)
    if problems:
        raise UserError("The sync is not complete: see the problems above.")


def pause(terminal: Terminal) -> None:
    _change(terminal, posting.pause, _having(terminal, Status.OPEN, Status.PAUSED))


def resume(terminal: Terminal) -> None:
    _change(terminal, posting.resume, _having(terminal, Status.OPEN, Status.PAUSED))


def publish(terminal: Terminal) -> None:
    for draft in _having(terminal, Status.DRAFT):
        if not terminal.options["no_preflight"]:
            _preflight(terminal, draft)
        total = show_money(draft.wanted * (draft.reward + draft.fee), draft.currency)
        terminal.figures({"Where": str(draft), "Places": f"{draft.wanted:,}", "Total": total})
        if terminal.agrees(total, not draft.is_local):
            _change(terminal, posting.resume, [draft])


def stop(terminal: Terminal) -> None:
    _change(terminal, posting.stop, list(filter(syncing.is_alive, terminal.recruitments())))
    terminal.say("Recruiting has stopped. Those who have started can finish and be paid.")


def budget(terminal: Terminal) -> None:
    set_budget(
        terminal.study, terminal.origin, minor_units(terminal.options["amount"]), terminal.actor
    )
    terminal.figures(standing.books(terminal.study, terminal.origin).figures())


def _having(terminal: Terminal, *statuses: str) -> list[Recruitment]:
    found = [each for each in terminal.recruitments() if each.status in statuses]
    if not found:
        raise UserError(
            f"None is {' or '.join(statuses)}. See `recruit status {terminal.study.name}`."
        )
    return found


def _change(
    terminal: Terminal, change: Callable[[Recruitment, str], list[str]], chosen: list[Recruitment]
) -> None:
    problems = []
    for recruitment in chosen:
        with terminal.status(f"Telling {recruitment}"):
            problems += change(recruitment, terminal.actor)
        terminal.say(f"{recruitment} is {recruitment.status}. {offer_of(recruitment)}")
    terminal.fail_on(problems)

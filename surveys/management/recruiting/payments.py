"""pay, bonus, lists, settle, ledger and log."""

from django.db import transaction
from rich.console import Console
from rich.progress import Progress

from chatbots.errors import UserError
from chatbots.files.saving import all_or_none
from surveys.management.recruiting.terminal import Terminal
from surveys.marketplaces.money import minor_units, show_money
from surveys.models import LedgerEntry, Submission
from surveys.payments import payouts, settling, standing
from surveys.payments.batches import Batch, batches, get_batch, give_out
from surveys.payments.ledger import entries_of, needs_a_person
from surveys.payments.model_budget import cost_figure
from surveys.payments.review import get_submission
from surveys.recruiting.sync import is_alive, look, sync


def pay(terminal: Terminal) -> None:
    study = terminal.study
    chosen = _chosen(terminal)
    if chosen and terminal.options["owed"]:
        raise UserError("Give either submissions' numbers or --owed.")
    _refresh(terminal)
    if chosen:
        _pay_out(terminal, payouts.plan_rewards(chosen))
    else:
        plan = payouts.plan_owed if terminal.options["owed"] else payouts.plan_unflagged
        _pay_out(terminal, plan(study, terminal.origin))
    to_read = standing.queue(study, terminal.origin).count()
    if to_read and not terminal.options["dry_run"]:
        terminal.say(f"Still in the queue: {to_read}. See `recruit review {study.name}`.")
    if owed := len(payouts.plan_owed(study, terminal.origin).payments):
        terminal.say(f"Still owed: {owed}. Pay them with `recruit pay {study.name} --owed`.")


def bonus(terminal: Terminal) -> None:
    chosen, amount = _chosen(terminal), minor_units(terminal.options["amount"])
    _refresh(terminal)
    _pay_out(terminal, payouts.plan_bonus(chosen, amount, terminal.options["reason"]))


def _chosen(terminal: Terminal) -> list[Submission]:
    chosen = [get_submission(terminal.study, each) for each in terminal.options["submissions"]]
    if chosen:
        terminal.origin = chosen[0].recruitment.origin
    return chosen


def _refresh(terminal: Terminal) -> None:
    """It also finishes what an earlier command confirmed and could not send."""
    for recruitment in filter(is_alive, terminal.recruitments()):
        with terminal.status(f"Asking {recruitment}"):
            if terminal.options["dry_run"]:
                look(recruitment)
            else:
                terminal.say(*(f"Warning: {each}" for each in sync(recruitment, refill=False)))


def _pay_out(terminal: Terminal, payout: payouts.Payout) -> None:
    if not payout.payments:
        terminal.say("There is nobody to pay in this step.", *payout.left_out)
        return
    terminal.figures(payout.figures())
    terminal.say(*payout.notes)
    payouts.require_affordable(payout)
    if not terminal.agrees(payout.money(payout.total), payout.is_real):
        return
    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("Paying", total=len(payout.payments))
        receipt = payouts.pay(payout, terminal.actor, lambda: progress.advance(task))
    terminal.say(str(receipt))
    name = terminal.study.name
    if receipt.count(LedgerEntry.Status.LISTED):
        terminal.say(f"`recruit lists {name} --out FOLDER` writes whom to pay.")
    if any(each.status == each.Status.UNKNOWN and needs_a_person(each) for each in receipt.entries):
        raise UserError(f"Some payments got no answer. See `recruit settle {name}`.")
    terminal.fail_on(receipt.problems)


def lists(terminal: Terminal) -> None:
    study, folder = terminal.study, terminal.options["out"]
    unpaid = [batch for batch in batches(study, terminal.origin) if batch.waiting]
    wanted = _batch_to_write(terminal, unpaid)
    if folder and folder.is_dir() and any(folder.iterdir()):
        raise UserError(
            f"{folder} is not empty, and an old list could be paid twice. Name another."
        )
    # A batch whose lists cannot be written is not given out, and no list appears before it is.
    with all_or_none(folder) as draft, transaction.atomic():
        batch = give_out(study, terminal.origin, wanted.last, terminal.actor)
        texts = settling.payment_lists(batch.waiting)
        for name, text in texts.items() if folder else ():
            draft(folder / name).write_text(text, encoding="utf-8")
    terminal.say(f"{_describe(batch)}.")
    if wanted.given_at:
        terminal.say("Warning: this batch has been written before. Do not pay it twice.")
    for name, text in texts.items():
        terminal.say(f"Wrote {folder / name}" if folder else f"# {name}\n{text}")
    others = [each for each in unpaid if each.number != batch.number]
    terminal.say(
        *(f"Not in these lists, and not settled yet: {_describe(each)}." for each in others),
        "Once you have paid them, run "
        f"`recruit settle {study.name} --batch {batch.number} --paid{terminal.origin_flag}`"
        + ("." if others else f" (here the same as `--through {batch.last}`)."),
    )


def _batch_to_write(terminal: Terminal, unpaid: list[Batch]) -> Batch:
    """The one that was asked for, or else the newest that is not settled."""
    study, number = terminal.study, terminal.options.get("batch")
    if number is not None:
        batch = get_batch(study, terminal.origin, number)
        if not batch.waiting:
            raise UserError(f"Batch {number} has been settled, so nothing in it is left to pay.")
        return batch
    if not unpaid:
        raise UserError(f"Nothing is listed to pay by hand. Run `recruit pay {study.name}`.")
    return unpaid[-1]


def _describe(batch: Batch) -> str:
    total = show_money(sum(entry.amount for entry in batch.waiting), batch.entries[0].currency)
    written = (
        f"written {batch.given_at:%Y-%m-%d %H:%M} UTC" if batch.given_at else "not written yet"
    )
    return f"Batch {batch.number}, {len(batch.waiting)} to pay, {total} in all, {written}"


def settle(terminal: Terminal) -> None:
    options = terminal.options
    if options.get("undo"):
        entries = _named_entries(terminal, undoing=True)
        settling.undo(entries, terminal.actor)
        terminal.say(f"No longer recorded as paid, and waiting to be settled: {len(entries)}.")
    elif options["paid"] is not None:
        entries = _named_entries(terminal, undoing=False)
        settling.settle(entries, options["paid"], terminal.actor)
        terminal.say(f"Settled as {'paid' if options['paid'] else 'not paid'}: {len(entries)}.")
    elif options["entries"] or options["through"] or options.get("batch") is not None:
        raise UserError("Say what happened, with --paid, --not-paid or --undo.")
    else:
        _show_unsettled(terminal)


def _named_entries(terminal: Terminal, undoing: bool) -> list[LedgerEntry]:
    options, study, origin = terminal.options, terminal.study, terminal.origin
    entries = list(entries_of(study, origin).filter(pk__in=options["entries"]))
    if missing := set(options["entries"]) - {entry.pk for entry in entries}:
        raise UserError(f"The {origin} ledger of {study.name!r} has no entry {min(missing)}.")
    if options.get("batch") is not None:
        batch = get_batch(study, origin, options["batch"])
        entries += filter(settling.can_undo, batch.paid) if undoing else batch.waiting
    if options["through"] and undoing:
        raise UserError("To undo, name the entries or a --batch.")
    entries += [each for each in settling.listed(study, origin) if each.pk <= options["through"]]
    return list(dict.fromkeys(entries))


def _show_unsettled(terminal: Terminal) -> None:
    waiting = standing.unsettled(terminal.study, terminal.origin)
    for entry in waiting:
        assert entry.submission
        amount, batch = show_money(entry.amount, entry.currency), entry.batch
        by_hand = f"To pay by hand, in batch {batch}." if batch else "To pay by hand."
        terminal.say(
            f"Entry {entry.pk}: {entry.kind}, {amount}, submission {entry.submission_id} "
            f"({settling.payee(entry.submission)}). "
            + (f"{entry.note} {settling.evidence(entry)}" if entry.note else by_hand)
        )
    cure = f"Record each with `recruit settle {terminal.study.name} ENTRY --paid` or `--not-paid`."
    terminal.say(cure if waiting else "No payment waits for you.")


def ledger(terminal: Terminal) -> None:
    rows = [
        (
            entry.pk,
            f"{entry.created_at:%Y-%m-%d %H:%M}",
            entry.kind + (f" {entry.places}" if entry.places else ""),
            entry.submission_id or "",
            show_money(entry.amount, entry.currency),
            show_money(entry.fee, entry.currency),
            entry.status + (f", batch {entry.batch}" if entry.batch else ""),
            entry.actor,
            entry.note,
        )
        for entry in entries_of(terminal.study, terminal.origin)
    ]
    headers = ("Entry", "UTC", "Order", "Submission", "Amount", "Fee", "Status", "By", "Note")
    terminal.table(headers, rows, empty="The ledger is empty.")
    if figure := cost_figure(terminal.study):
        terminal.say(f"The models have cost {figure}, over all the study's data.")


def log(terminal: Terminal) -> None:
    rows = [
        (
            f"{action.created_at:%Y-%m-%d %H:%M}",
            action.submission_id or "",
            action.actor,
            action.text,
        )
        for action in terminal.study.actions.filter(origin=terminal.origin)
    ]
    terminal.table(("UTC", "Submission", "Who", "What"), rows, empty="Nothing has been done yet.")

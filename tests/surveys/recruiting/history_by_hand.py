"""A random history by link, or on Prolific without a token.

No marketplace keeps books here, so the researcher does: they pay what the lists say, once for each
batch number, and the checks compare our figures with their records and with who really finished.
"""

import csv
import random
from collections import Counter

from surveys.models import LedgerEntry, Submission
from surveys.payments import payouts, settling, standing
from surveys.payments.batches import batches, get_batch, give_out
from surveys.recruiting import posting
from tests.support.faults import ScriptedFaults
from tests.surveys.recruiting.history import History
from tests.surveys.recruiting.world import REWARD, TurnedAway


class HistoryByHand(History):
    def __init__(self, new_world, seed):
        self.seed, self.random = seed, random.Random(seed)
        via = ("link", "prolific")[seed % 2]
        self.cap = REWARD * self.random.randint(5, 9) + self.random.randint(0, 150)
        self.faults = ScriptedFaults()
        self.world = new_world(via, pay={"budget": self.cap / 100})
        self.study = self.world.study
        self.people, self.refused_pay, self.log = [], set(), []
        self.events = Counter()
        self.transfers, self.batches_paid = [], set()  # The researcher's own records.

    def researchers_steps(self):
        return {
            **super().researchers_steps(),
            self.sync: 1,
            self.pay_owed: 0,
            self.pause_resume_or_stop: 2,
            self.pay_a_batch: 4,
            self.settle: 2,
            self.undo: 1,
            self.pay_as_bonus: 1,
        }

    def steps_on_site(self):
        return {}

    # What must always hold.

    def sittings(self, *statuses):
        """The workers in these states, less those who stand rejected."""
        found = Submission.objects.filter(participation__status__in=statuses)
        approved = LedgerEntry.objects.filter(kind="approve").exclude(status="failed")
        rejected = found.filter(status="rejected").exclude(entries__in=approved)
        return set(found.exclude(pk__in=rejected).values_list("worker_id", flat=True))

    def check(self):
        assert max(Counter(self.transfers).values(), default=1) == 1, f"paid twice: {self.log}"
        books, earners = standing.books(self.study, "pilot"), self.sittings("finished", "failed")
        bonuses = sum(amount for _, amount in self.transfers if amount != REWARD)
        promised = REWARD * len(earners | self.sittings("under_way")) + bonuses
        assert promised <= books.committed, f"owed, and free to spend: {self.log}"
        assert promised <= self.cap, f"over the cap: {self.log}"
        done = LedgerEntry.objects.filter(status="done", amount=REWARD, submission__isnull=False)
        unpaid = earners - set(done.values_list("submission__worker_id", flat=True))
        assert books.owed == REWARD * len(unpaid), f"the wrong sum is owed: {self.log}"
        self.check_exclusions()

    def wind_up(self):
        """After a stop, everyone can be paid without raising the budget."""
        for recruitment in self.study.recruitments.all():
            posting.stop(recruitment, "ada")
        self.check()
        if queue := list(standing.queue(self.study, "pilot")):
            self.events["unpaid at a stop"] += len(queue)
            payouts.pay(payouts.plan_rewards(queue), "ada")
        for _ in range(2):
            self.pay_a_batch()
            self.settle()
        self.check()
        rewarded = {worker for worker, amount in self.transfers if amount == REWARD}
        assert rewarded == self.sittings("finished", "failed"), f"forgotten: {self.log}"
        books = standing.books(self.study, "pilot")
        spent = sum(amount for _, amount in self.transfers)
        assert (books.paid, books.owed, books.balanced) == (spent, 0, True), self.log
        self.events.update(
            "reward" if amount == REWARD else "bonus" for _, amount in self.transfers
        )
        self.events["batch"] += len(self.batches_paid)

    # The researcher.

    def post(self):
        self.world.post(self.random.randint(2, 5), endpoint="manual", origin="pilot")

    def pay_a_batch(self):
        for batch in batches(self.study, "pilot"):
            if batch.waiting and batch.number not in self.batches_paid:
                batch = give_out(self.study, "pilot", batch.last, "ada")
                lists = settling.payment_lists(batch.waiting)
                self.transfers += [row for name in lists for row in read_list(name, lists[name])]
                self.batches_paid.add(batch.number)

    def settle(self):
        for number in sorted(self.batches_paid):
            if (batch := get_batch(self.study, "pilot", number)).waiting:
                settling.settle_batch(self.study, "pilot", batch.last, "ada")

    def undo(self):
        if settled := list(filter(settling.can_undo, LedgerEntry.objects.all())):
            settling.undo([self.random.choice(settled)], "ada")
            self.events["undone"] += 1

    def pay_as_bonus(self):
        """Prolific shows that this finisher timed out, and will not let them be approved."""
        if self.world.via == "prolific":
            payouts.pay(payouts.plan_bonus([self.any_of("review")], REWARD, "Timed out"), "ada")
            self.events["reward paid as a bonus"] += 1

    # The workers.

    def work(self):
        recruitment = self.world.recruitment
        if recruitment is None:
            raise TurnedAway
        entered = Submission.objects.filter(posting__recruitment=recruitment).count()
        if self.world.via == "prolific" and entered >= recruitment.wanted:
            raise TurnedAway  # Prolific keeps to the places that the researcher set there.
        self.people.append(person := self.world.arrive().consent())
        if self.random.random() < 0.8:
            self.carry_on(person)

    def carry_on(self, person):
        if person.participation.is_active:
            fate = self.random.choices(["finish", "failed", "abandoned"], [6, 2, 1])[0]
            person.finish() if fate == "finish" else person.leave(fate, "by chance")


def read_list(name, text):
    """Each row's worker and amount in cents."""
    if name == "link-payments.csv":
        rows = [(row["worker"], row["amount"]) for row in csv.DictReader(text.splitlines())]
    elif name == "prolific-approve.txt":
        rows = [(worker, REWARD / 100) for worker in text.split()]
    else:
        rows = csv.reader(text.splitlines())
    return [(worker, round(float(amount) * 100)) for worker, amount in rows]

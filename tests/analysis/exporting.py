"""Exports of a dataset that is whole in memory, which those read in batches must equal."""

from analysis import exports
from analysis.exports.records import Records


class WholeRecords(Records):
    def __init__(self, dataset):
        self.head, self.study, self.sittings = dataset, dataset.study, dataset.sittings
        self.has_simulated = "simulated" in dataset.origins
        self.remarks = []

    @property
    def has_steps(self):
        return any(message.steps for each in self.head.dialogues for message in each.messages)

    def trials(self):
        return self.head.trials

    def batches(self):
        return [self.head]

    _dialogue_batches = batches


def write_export(source, format_name, out):
    records = source if isinstance(source, Records) else WholeRecords(source)
    return exports.write_export(records, format_name, out)

"""Presidio, in the Python that PRESIDIO_PYTHON names: it doesn't run on the one that Signoff needs."""

import json
import os
import subprocess
from pathlib import Path

KINDS = {
    "PERSON": "PERSON",
    "CREDIT_CARD": "CARD",
    "EMAIL_ADDRESS": "EMAIL",
    "IBAN_CODE": "IBAN",
    "IP_ADDRESS": "IP",
    "PHONE_NUMBER": "PHONE",
    "PL_PESEL": "PESEL",
    "US_SSN": "SSN",
}


def is_installed():
    return "PRESIDIO_PYTHON" in os.environ


class Presidio:
    def __init__(self):
        command = [os.environ["PRESIDIO_PYTHON"], "-I", Path(__file__).with_name("presidio_worker.py")]
        self._worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.cpu_s = self.peak = 0

    def everything(self, text, language):
        """Its finds of every kind, which include all dates and places."""
        print(json.dumps([text, language]), file=self._worker.stdin, flush=True)
        answer = json.loads(self._worker.stdout.readline())
        self.cpu_s, self.peak = answer["cpu_s"], answer["peak"]
        return answer["finds"]

    def __call__(self, text, language):
        return [
            (start, end, KINDS[kind]) for start, end, kind in self.everything(text, language) if kind in KINDS
        ]

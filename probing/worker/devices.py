"""The device that a worker computes on."""

from probing.encoders.arithmetic import measure_machine
from probing.store.files import write_json
from probing.store.home import Home
from probing.store.machine import Machine, machine_path, remembered_machine


def this_machine(home: Home) -> Machine:
    machine = remembered_machine(home)
    if machine is None:
        write_json(machine_path(home), machine := measure_machine(), durable=False)
    return machine

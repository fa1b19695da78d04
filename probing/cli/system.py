"""The commands about this machine: ui, doctor and cache."""

import os
import shutil
import subprocess
import sys
from argparse import Namespace
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

from probing.cli.output import say, show_table, warn
from probing.errors import InputError
from probing.figures.spec.tables import Table
from probing.jobs.service import Service
from probing.jobs.workers import measured_machine
from probing.settings import is_loopback
from probing.store.caches import embeddings
from probing.store.caches.machine import Device
from probing.store.home import Home
from probing.store.inputs.hub import hub_answers
from probing.store.opening import open_home
from probing.studies.estimates import size_text
from probing.version import VERSION


def ui(arguments: Namespace) -> dict[str, Any]:
    open_home()  # a home of a newer format is refused here, in plain words
    package = Path(__file__).parents[1]
    app = package / "dashboard" / "app.py"  # where the wheel has it
    command = [
        sys.executable,
        "-P",
        "-m",
        "streamlit",
        "run",
        str(app if app.exists() else package.parent / "app.py"),
    ]
    if arguments.port is not None:
        if not 0 < arguments.port < 65536:
            raise InputError("A port is a number from 1 to 65535.")
        command += ["--server.port", str(arguments.port)]
    if arguments.no_browser:
        command += ["--server.headless", "true"]
    if arguments.address:
        command += ["--server.address", arguments.address]
        if not is_loopback(arguments.address):
            warn(
                "warning: the dashboard has no login: whoever reaches it can read, start and delete studies."
            )
            command += ["--server.allowedHosts", "*"]
    if sys.platform != "win32":
        os.execv(sys.executable, command)  # so that a signal to this process ends the server
    failed = subprocess.run(command, check=False).returncode
    return {"failed": [{"error": "The dashboard stopped with an error."}] if failed else []}


def doctor(arguments: Namespace) -> dict[str, Any]:
    home = open_home()
    machine = measured_machine(home, again=True)
    device, free, hub = machine.device(arguments.device), shutil.disk_usage(home.root).free, hub_answers()
    used, cap = sum(entry.bytes for entry in embeddings.list_entries(home)), embeddings.cap(home)
    rates = ", ".join(f"{way} {rate:,.0f}" for way, rate in device.gflops.items())
    lines = {
        "treeprobe": f"{VERSION} on Python {sys.version.split()[0]}",
        "Device": f"{device.kind}: {device.name}" + (f" × {device.count}" if device.count > 1 else ""),
        "Precision": f"{device.best_precision} (GFLOP/s: {rates})",
        "Home": str(home.root),
        "Disk": f"{size_text(free)} free; embeddings take {size_text(used)} of at most {size_text(cap)}",
        "Hub": "answers" if hub else "does not answer; folders and downloaded models still work",
        "Slurm": "found" if shutil.which("sbatch") else "not found",
    }
    for name, text in lines.items():
        say(arguments, f"{name:<10} {text}")
    if machine.gpu_fault:
        warn(f"warning: {machine.gpu_fault}")
    return (_check(arguments, home, device) if arguments.check else {}) | {
        "version": VERSION,
        "device": device.kind,
        "precision": device.best_precision,
        "devices": [asdict(each) for each in machine.devices],
        "home": str(home.root),
        "disk": {"free": free, "cache": used, "cap": cap},
        "hub": hub,
    }


def _check(arguments: Namespace, home: Home, device: Device) -> dict[str, Any]:
    warn(f"Running small random models on {device.name}, and on the CPU in fp32.")
    with Service(home, device.kind) as service:
        checks = service.checks()
    if device.gpu_fault and arguments.device == "auto":
        checks.insert(0, {"name": "GPU", "ok": False, "detail": device.gpu_fault})
    rows = [[each["name"], "ok" if each["ok"] else "FAILED", each["detail"]] for each in checks]
    show_table(arguments, Table(name="checks", columns=["Check", "Result", "Against the CPU"], rows=rows))
    failed = [{"error": f"{each['name']}: {each['detail']}"} for each in checks if not each["ok"]]
    return {"checks": checks, "failed": failed}


def cache(arguments: Namespace) -> dict[str, Any]:
    home = open_home()
    if arguments.cap:
        embeddings.set_cap(home, arguments.cap)
    freed = embeddings.clear(home) if arguments.clear else 0
    entries, cap = embeddings.list_entries(home), embeddings.cap(home)
    used = sum(entry.bytes for entry in entries)
    if entries:
        rows = [
            [e.model, ",".join(map(str, e.layers)), size_text(e.bytes), "now" if e.in_use else _day(e.used)]
            for e in reversed(entries)
        ]
        show_table(
            arguments, Table(name="cache", columns=["Model", "Layers", "Size", "Last used"], rows=rows)
        )
    cleared = f"Freed {size_text(freed)}. " if arguments.clear else ""
    say(
        arguments,
        f"{cleared}Embeddings take {size_text(used)} of at most {size_text(cap)} in {home.embeddings}.",
    )
    return {"bytes": used, "cap": cap, "freed": freed, "entries": [asdict(entry) for entry in entries]}


def _day(moment: float) -> str:
    return datetime.fromtimestamp(moment).strftime("%Y-%m-%d %H:%M")

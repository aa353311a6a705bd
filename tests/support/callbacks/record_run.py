"""An Ansible callback that writes a run's results and statistics to a file, for commands.py to read."""

import json
import os

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "record_run"

    def __init__(self):
        super().__init__()
        self.tasks = []

    def v2_runner_on_ok(self, result):
        task = {"name": result.task_name, "action": result.task.action, "host": result.host.name}
        self.tasks.append({**task, "result": dict(result.result)})

    def v2_runner_on_failed(self, result, ignore_errors=False):
        self.v2_runner_on_ok(result)

    def v2_playbook_on_stats(self, stats):
        record = {"changed": sum(stats.changed.values()), "stats": stats.custom.get("_run", {}), "tasks": self.tasks}
        with open(os.environ["RECORD_RUN_FILE"], "w") as file:
            json.dump(record, file, default=str)

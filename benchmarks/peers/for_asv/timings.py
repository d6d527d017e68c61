import workloads
from planted import CASES


class Cases:
    params = (CASES,)
    param_names = ("case",)

    def setup(self, case: str) -> None:
        self.call = workloads.make(case)

    def time_call(self, case: str) -> None:
        self.call()

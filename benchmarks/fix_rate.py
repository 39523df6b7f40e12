"""How many of the faulty kernels in some folders `--fix` repairs. By default, the OpenCL and CUDA test cases."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CASES = Path(__file__).resolve().parents[1] / "tests" / "cases"


def verdicts(folder: str, *flags: str) -> dict[tuple[str, str], str]:
    command = sys.executable, "-m", "lanelint", "check", "--exit-zero", "--timeout", "600", "--output-format", "json"
    done = subprocess.run([*command, *flags], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, check=True)
    return {(each["file"], each["name"]): each["verdict"] for each in json.loads(done.stdout)["kernels"]}


def main() -> None:
    for source in map(Path, sys.argv[1:] or [CASES / "opencl", CASES / "cuda"]):
        with tempfile.TemporaryDirectory() as folder:
            for file in filter(Path.is_file, source.iterdir()):
                shutil.copyfile(file, Path(folder, file.name))
            before, after = verdicts(folder), verdicts(folder, "--fix")
        faulty = [key for key, verdict in before.items() if verdict == "faulty"]
        left = [key for key in faulty if after[key] not in ("proved", "tested")]
        proved = sum(after[key] == "proved" for key in faulty)
        altered = sum(after[key] != verdict for key, verdict in before.items() if verdict != "faulty")
        print(f"{source.name}: {len(faulty) - len(left)} of {len(faulty)} repaired, {proved} of them then proved;")
        print(f"  {altered} other verdicts changed; left: {', '.join(name for _, name in left)}")


if __name__ == "__main__":
    main()

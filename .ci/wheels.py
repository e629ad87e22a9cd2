"""Check that relstore's wheel, given as the argument, installs on each platform with no compiler."""

import subprocess
import sys
import tempfile

# pip takes older macOS tags as implied by newer ones, but needs each manylinux tag spelled out.
GLIBC = [f"manylinux_2_{minor}" for minor in range(17, 29)] + ["manylinux2014"]
PLATFORMS = {
    "Linux x86-64": [f"{tag}_x86_64" for tag in GLIBC],
    "Linux aarch64": [f"{tag}_aarch64" for tag in GLIBC],
    "macOS": ["macosx_14_0_arm64"],
    "Windows": ["win_amd64"],
}

failed = False
for name, tags in PLATFORMS.items():
    with tempfile.TemporaryDirectory() as nowhere:
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--dry-run", "--only-binary=:all:"]
        command += ["--target", nowhere, *(f"--platform={tag}" for tag in tags), sys.argv[1]]
        missing = subprocess.run(command).returncode != 0
    print(f"{name}: {'a wheel is missing' if missing else 'every dependency has a wheel'}", flush=True)
    failed |= missing
sys.exit(failed)

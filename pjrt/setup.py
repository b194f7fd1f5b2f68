"""What pyproject.toml cannot say: the wheel holds machine code, but suits every Python."""

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel


class Native(Distribution):
    def has_ext_modules(self) -> bool:
        return True


class Wheel(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


# auditwheel packs it again, and compresses it then.
options = {"bdist_wheel": {"compression": "stored"}}
setup(distclass=Native, cmdclass={"bdist_wheel": Wheel}, options=options)

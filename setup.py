"""Package layout; the rest of the metadata is in pyproject.toml.

lib/tagmill/jobs and lib/tagmill/conf are links to jobs/ and conf/, so both install with the package.
"""

from setuptools import find_namespace_packages, setup

setup(
    package_dir={"": "lib"},
    packages=find_namespace_packages("lib", include=["tagmill*"], exclude=["*.__pycache__"]),
    package_data={
        "": ["*.toml", "*.conf", "*.sh", "*.properties", "*.txt", "*.html", "*.css", "*.js", "py.typed"]
    },
)

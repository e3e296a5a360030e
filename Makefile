TOOLS := $(CURDIR)/.tools
INSTALL := python3 infra/install_tools.py
CAIRN := $(or $(CARGO_TARGET_DIR),target)/debug/cairn

.PHONY: demo tools build lint test test-fast

# Takes a fresh copy of examples/hello through plan, approval, apply and outputs.
demo:
	$(INSTALL) opentofu
	cargo build --locked --package cairn
	PATH="$(TOOLS)/bin:$$PATH" TF_CLI_CONFIG_FILE="$(TOOLS)/tofurc" examples/demo.sh $(CAIRN) $(TOOLS)/demo

tools:
	$(INSTALL)

lint:
	$(INSTALL) installer lint
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	$(TOOLS)/bin/ruff check
	$(TOOLS)/bin/ruff format --check
	$(TOOLS)/bin/mypy --strict --python-executable $(TOOLS)/envs/installer/bin/python \
		--cache-dir $(TOOLS)/cache/mypy $$(git ls-files '*.py')

# The tests start the functions' binaries, which `cargo test` alone doesn't build.
build:
	cargo build --locked --workspace --all-targets

test: tools build
	cargo test --locked --workspace

# Everything that doesn't need the AWS emulator: those tests all sit in a module named `on_aws`.
test-fast: tools build
	cargo test --locked --workspace -- --skip on_aws::

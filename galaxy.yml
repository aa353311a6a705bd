---
namespace: slipway
name: cloud
version: 0.2.0
readme: README.md
authors:
  - The slipway.cloud maintainers
description: Create, change and delete the infrastructure of Kubernetes clusters on OpenStack, DigitalOcean and Scaleway
license:
  - GPL-3.0-or-later
tags: [cloud, infrastructure, kubernetes, openstack, digitalocean, scaleway]
repository: https://example.org/slipway/cloud
build_ignore:
  - collections
  - ansible.cfg
  - provision.yml
  - roll.yml
  - teardown.yml
  - audit.yml
  - upgrade.yml
  - backup.yml
  - restore.yml
  - status.yml
  - cluster.yml
  - secrets.yml
  - shop.crt
  - shop.key
  - backups
  - "*.backup"
  - "*.kubeconfig"
  - pyproject.toml
  - Makefile
  - context
  - execution-environment.yml
  - requirements-dev.txt
  - tests/*[!l]  # all but config.yml, which ansible-test reads
  - .venv
  - .sandbox
  - .ansible
  - .ci
  - .github
  - .gitignore
  - .hypothesis
  - .*_cache

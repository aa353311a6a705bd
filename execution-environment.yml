---
# From the root of a checkout: ansible-builder build --tag slipway-ee
version: 3
images:
  base_image:
    name: almalinux:9
dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core>=2.19
  ansible_runner:
    package_pip: ansible-runner>=2.4
  # Its requirements.txt brings the SDKs and the other Python packages.
  galaxy:
    collections:
      - {name: /build/collection, type: dir}
  # kubeadm, kubectl and Helm run on the servers, so the image needs only ssh, scp and sftp.
  system:
    - openssh-clients [platform:rpm]
additional_build_files:
  - {src: galaxy.yml, dest: collection}
  - {src: requirements.txt, dest: collection}
  - {src: COPYING, dest: collection}
  - {src: awx, dest: collection/awx}
  - {src: meta, dest: collection/meta}
  - {src: playbooks, dest: collection/playbooks}
  - {src: plugins, dest: collection/plugins}
  - {src: roles, dest: collection/roles}

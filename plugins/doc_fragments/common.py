# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations


class ModuleDocFragment:
    CONNECTION = r"""
options:
  provider:
    description: V(openstack), V(digitalocean) or V(scaleway). By default E(SLIPWAY_PROVIDER).
    type: str
  cluster:
    description: The cluster's name. Required unless the description says otherwise.
    type: str
  region:
    description: The region. Optional on OpenStack. On Scaleway a region, or a zone of it to use by default.
    type: str
  timeout:
    description: Seconds for the whole task, with all its waits and retries.
    type: int
    default: 1200
  ca_cert:
    description: The authority to trust for the cloud's API, as a path or as PEM text.
    type: str
  cloud:
    description:
      - OpenStack. A cloud in C(clouds.yaml).
      - By default E(OS_CLOUD), the C(OS_) variables, or the only cloud in E(OS_CLIENT_CONFIG_FILE) or C(clouds.yaml).
    type: str
  auth:
    description: OpenStack. The C(auth) mapping of C(clouds.yaml), with a password or an application credential.
    type: raw
  api_token:
    description:
      - DigitalOcean. The API token.
      - By default E(DIGITALOCEAN_ACCESS_TOKEN), E(DIGITALOCEAN_TOKEN) or E(DO_API_TOKEN).
    type: str
  profile:
    description: Scaleway. A profile of its configuration file. By default E(SCW_PROFILE) or the active one.
    type: str
  access_key:
    description: Scaleway. By default E(SCW_ACCESS_KEY) or the profile's.
    type: str
  secret_key:
    description: Scaleway. By default E(SCW_SECRET_KEY) or the profile's.
    type: str
  project_id:
    description: Scaleway. By default E(SCW_DEFAULT_PROJECT_ID) or the profile's.
    type: str
  api_url:
    description: DigitalOcean and Scaleway. Another endpoint. By default E(DIGITALOCEAN_API_URL) or E(SCW_API_URL).
    type: str
  approved_plan:
    description:
      - A plan from M(slipway.cloud.cluster_plan), as a path, as JSON text or as a mapping.
      - The task fails before any write if the plan is for another cluster or place, or does not list a dangerous change
        that the task would make. A module that only reads does not use it.
    type: raw
    version_added: 0.2.0
requirements:
  - Python 3.11 or later
  - openstacksdk, python-digitalocean or scaleway, for the provider in use
"""

    DOCUMENTATION = r"""
options:
  wait:
    description: Whether to wait until the cloud has finished. A change that another depends on is always waited for.
    type: bool
    default: true
attributes:
  check_mode:
    description: Writes nothing, and returns what a real run would do.
    support: full
  diff_mode:
    description: Shows what changes.
    support: full
notes:
  - Another cloud's credentials are ignored. A reference takes a name or an id.
  - The action group C(group/slipway.cloud.all) sets shared options for all modules through C(module_defaults).
"""

# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations


class ModuleDocFragment:
    """The options that all cloud modules share. The inventory plugin takes those of `CONNECTION` too."""

    CONNECTION = r"""
options:
  provider:
    description:
      - The cloud provider is V(openstack), V(digitalocean) or V(scaleway). The default is the value of
        E(SLIPWAY_PROVIDER).
    type: str
  cluster:
    description: The name of the cluster. It is required, unless the description of the module or plugin says otherwise.
    type: str
  region:
    description:
      - The region to work in. It is optional on OpenStack. On Scaleway, you can give a zone instead, which then becomes
        the default zone.
    type: str
  timeout:
    description: The number of seconds that the whole task may take, including all waits and retries.
    type: int
    default: 1200
  ca_cert:
    description: The CA certificate to trust for the cloud's API. Give a path or PEM text.
    type: str
  cloud:
    description:
      - The name of a cloud in C(clouds.yaml). OpenStack only.
      - The default is E(OS_CLOUD), the C(OS_) environment variables, or the only cloud in E(OS_CLIENT_CONFIG_FILE) or
        C(clouds.yaml).
    type: str
  auth:
    description:
      - The credentials, in the form of the C(auth) mapping in C(clouds.yaml). Give a password, an application
        credential or a token. With a password, C(passcode) takes a one-time code. OpenStack only.
      - It also takes the settings C(auth_type), C(auth_methods), C(interface), C(cert) and C(key),
        and those of one service, such as C(network_endpoint_override).
    type: raw
  api_token:
    description:
      - The API token. DigitalOcean only.
      - The default is the value of E(DIGITALOCEAN_ACCESS_TOKEN), E(DIGITALOCEAN_TOKEN) or E(DO_API_TOKEN).
    type: str
  profile:
    description:
      - The name of a profile in Scaleway's configuration file. The default is the value of E(SCW_PROFILE), or else the
        active profile. Scaleway only.
    type: str
  access_key:
    description: The access key. The default comes from E(SCW_ACCESS_KEY) or from the profile. Scaleway only.
    type: str
  secret_key:
    description: The secret key. The default comes from E(SCW_SECRET_KEY) or from the profile. Scaleway only.
    type: str
  project_id:
    description:
      - The id of the project. The default comes from E(SCW_DEFAULT_PROJECT_ID) or from the profile. Scaleway only.
    type: str
  api_url:
    description:
      - The URL of the cloud's API, if it is not the usual one. The default is the value of E(DIGITALOCEAN_API_URL) or
        E(SCW_API_URL). DigitalOcean and Scaleway only.
    type: str
  approved_plan:
    description:
      - A plan that M(slipway.cloud.cluster_plan) made. Give a path, JSON text or a mapping.
      - The task fails before it changes anything if the plan is for another cluster, provider, region or account. It
        also fails if it would make a dangerous change that the plan does not list.
      - A module that only reads does not use this option.
    type: raw
    version_added: 0.2.0
  step:
    description:
      - One of the C(steps) that M(slipway.cloud.cluster_plan) returned for this module. It is a mapping of options.
      - These options override the task's other options and C(module_defaults).
    type: dict
    version_added: 0.2.0
  earlier_resources:
    description:
      - The resources that the earlier tasks of C(provision.yml) create. The task waits until the cloud lists them.
      - M(slipway.cloud.cluster_plan) puts this option into its C(steps). Do not write it yourself.
    type: dict
    version_added: 0.2.0
requirements:
  - Python 3.11 or later
  - The SDK of the provider that you use, which is openstacksdk, python-digitalocean or scaleway
"""

    DOCUMENTATION = r"""
options:
  wait:
    description:
      - Whether to wait until the cloud has finished each change. If one change depends on another, the module always
        waits for the first.
    type: bool
    default: true
attributes:
  check_mode:
    description: The module changes nothing, and returns what a real run would do.
    support: full
  diff_mode:
    description: The module shows each resource before and after its change.
    support: full
notes:
  - The credentials of other providers are ignored, so one set of options can hold those of several clouds.
  - An option that refers to a resource takes its name or its id.
  - A mark is the ownership tag that this collection puts on each resource that it creates. It names the cluster.
  - To set the shared options for all modules at once, use C(module_defaults) with the action group
    C(group/slipway.cloud.all).
"""

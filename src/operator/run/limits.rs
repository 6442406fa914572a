//! What the installer lets a policy ask of the cluster. Pure.

use std::time::Duration;

use crate::api::settings::SandboxSettings;
use crate::review::outcome::Cause;
use crate::review::policy::{Policy, Resources, Reviewer};
use crate::review::reason::Reason;

/// Cores or bytes, from a quantity as a policy may write it.
pub fn amount(quantity: &str) -> f64 {
    match quantity.strip_suffix('m') {
        Some(millis) => millis.parse().unwrap_or(f64::MAX) / 1000.0,
        None => {
            quantity.parse().or_else(|_| parse_size::parse_size(quantity).map(|bytes| bytes as f64)).unwrap_or(f64::MAX)
        }
    }
}

/// What was asked for, or else the default as far as the ceiling allows.
pub fn granted<'a>(asked: Option<&'a str>, default: &'a str, ceiling: Option<&'a str>) -> &'a str {
    asked.or(ceiling.filter(|ceiling| amount(ceiling) < amount(default))).unwrap_or(default)
}

/// Lowers the default timeout to `most`, and refuses a reviewer that asks for more.
pub fn cap_time(policy: &mut Policy, most: Duration) -> Result<(), Cause> {
    for reviewer in policy.reviewers.iter_mut().filter(|reviewer| reviewer.time_limit() > most) {
        if let Some(asked) = &reviewer.timeout {
            let message = format!(
                "The reviewer {} asks for a timeout of {asked}, and fairShare.maxReviewerTime allows this namespace {}. \
                 Ask for less, or raise that.",
                reviewer.name,
                humantime::format_duration(most),
            );
            return Err(Cause::new(Reason::ResourcesNotAllowed, message));
        }
        reviewer.timeout = Some(format!("{}s", most.as_secs()));
    }
    Ok(())
}

pub fn check(policy: &Policy, settings: &SandboxSettings) -> Result<(), Cause> {
    policy.reviewers.iter().filter(|reviewer| reviewer.runs_code()).try_for_each(|reviewer| {
        let in_reviewer =
            |cause: Cause| Cause { message: format!("The reviewer {} {}", reviewer.name, cause.message), ..cause };
        check_reviewer(reviewer, settings).map_err(in_reviewer)
    })
}

fn check_reviewer(reviewer: &Reviewer, settings: &SandboxSettings) -> Result<(), Cause> {
    // A policy file may leave images out, since a laptop needs none.
    let (Some(workspace), Some(image)) = (&reviewer.workspace, reviewer.image()) else {
        return Err(Cause::new(
            Reason::InvalidPolicy,
            "runs code, and in a cluster that takes an image. Set its workspace.image.",
        ));
    };
    let services = workspace.services.iter().map(|service| (service.image.as_str(), &service.resources));
    for (image, resources) in services.chain([(image, &workspace.resources)]) {
        if !settings.allows_image(image) {
            let message =
                format!("names the image {image}. Pick another, or add it to the chart's sandbox.allowedImages.");
            return Err(Cause::new(Reason::ImageNotAllowed, message));
        }
        resources.iter().try_for_each(|asked| check_resources(asked, &settings.max_resources))?;
    }
    Ok(())
}

fn check_resources(asked: &Resources, most: &Resources) -> Result<(), Cause> {
    let pairs = [
        ("cpu", &asked.cpu, &most.cpu),
        ("memory", &asked.memory, &most.memory),
        ("storage", &asked.storage, &most.storage),
    ];
    for (name, asked, most) in pairs {
        if let (Some(asked), Some(most)) = (asked, most)
            && amount(asked) > amount(most)
        {
            let message = format!(
                "asks for {name} {asked}, and sandbox.maxResources allows {most}. Ask for less, or raise that."
            );
            return Err(Cause::new(Reason::ResourcesNotAllowed, message));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_cap_on_time_lowers_the_default_and_refuses_a_longer_timeout() {
        let cases =
            [(None, 300, Some(300)), (None, 900, Some(600)), (Some("5m"), 300, Some(300)), (Some("6m"), 300, None)];
        for (timeout, most, expected) in cases {
            let mut policy = Policy::default();
            policy.reviewers[0].timeout = timeout.map(str::to_owned);
            let capped = cap_time(&mut policy, Duration::from_secs(most));
            assert_eq!(capped.ok().map(|()| policy.reviewers[0].time_limit().as_secs()), expected, "{timeout:?}");
        }
    }

    #[test]
    fn images_and_resources_are_held_to_the_installers_limits() {
        let max_resources = serde_json::from_value(json!({"cpu": "1500m", "memory": "1Gi"})).unwrap();
        let settings =
            SandboxSettings { allowed_images: vec!["registry.example/*".into()], max_resources, ..Default::default() };
        let image = "registry.example/tools/node:22";
        let cases = [
            (json!({"image": image, "resources": {"cpu": "1.5", "memory": "1G", "storage": "99Gi"}}), None),
            (json!({}), Some(Reason::InvalidPolicy)),
            (json!({"image": "registry.example.other.example/node"}), Some(Reason::ImageNotAllowed)),
            (json!({"image": image, "services": [{"name": "db", "image": "postgres"}]}), Some(Reason::ImageNotAllowed)),
            (json!({"image": image, "resources": {"cpu": "2"}}), Some(Reason::ResourcesNotAllowed)),
            (json!({"image": image, "resources": {"memory": "1025Mi"}}), Some(Reason::ResourcesNotAllowed)),
        ];
        for (workspace, reason) in cases {
            let policy = json!({"reviewers": [{"name": "a", "command": {"run": "true"}, "workspace": workspace}]});
            let checked = check(&serde_json::from_value(policy).unwrap(), &settings);
            assert_eq!(checked.err().map(|cause| cause.reason), reason, "{workspace}");
        }
        assert_eq!([granted(None, "4Gi", Some("1Gi")), granted(None, "2", Some("8"))], ["1Gi", "2"]);
    }
}

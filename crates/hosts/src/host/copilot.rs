//! GitHub's Copilot CLI, which can only be launched, and only with a provider of the user's own.

use crate::error::Result;
use crate::launch::{Launch, cannot_launch, variable};

const BASE_URL: &str = "COPILOT_PROVIDER_BASE_URL";

pub(crate) fn redirect(launch: &mut Launch) -> Result<()> {
    let Some(url) = variable(BASE_URL) else {
        let message = "with a GitHub login, Copilot CLI takes no base URL";
        return Err(cannot_launch(
            message,
            format!("to use your own key, set {BASE_URL} and COPILOT_PROVIDER_API_KEY"),
        ));
    };
    launch.route_variable(BASE_URL, "", &url)
}

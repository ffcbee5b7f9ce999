//! Three agents build and deploy a service. This file is also the example of `tersely::bus`.

use std::time::Duration;

use tersely::Message;
use tersely::bus::{Agent, Delivery, NoteDraft, Terms};
use tokio::task::JoinSet;

type Outcome = Result<(), Box<dyn std::error::Error + Send + Sync>>;

const TIMEOUT: Duration = Duration::from_secs(30);

pub(super) async fn run(orchestrator: Agent, builder: Agent, deployer: Agent) -> Outcome {
    // Each of these could as well be a process of its own, or on NATS another machine.
    let mut workers = JoinSet::new();
    let mut builds = 0;
    workers.spawn(builder.inbox().serve(move |task| {
        builds += 1;
        build(task, builds == 1)
    }));
    workers.spawn(deployer.inbox().serve(deploy));

    orchestrate(&orchestrator).await?;
    workers.shutdown().await;
    Ok(())
}

async fn orchestrate(agent: &Agent) -> Outcome {
    // The builder's first answer is an error that invites a retry, which `request` sends by itself.
    let task =
        Message::builder("DO").receiver("builder").field("task", "build").field("src", "shop");
    let built = agent.request(task.build()?, TIMEOUT).await?;
    let image = built.message().get("image").ok_or("the build failed")?;

    // What a session's context holds needn't be said again.
    let session = agent.open_session("deployer", &Terms::new(), TIMEOUT).await?;
    session.set_context("env", "staging").await?;
    let task = Message::builder("DO").field("task", "deploy").field("image", image.clone());
    session.request(task.build()?, TIMEOUT).await?;

    // A note is for what has no command. The bus writes its header.
    let news = NoteDraft::new("shop deployed; 1 retry -- registry down")
        .to("builder, deployer")
        .topic("release");
    agent.send(news).await?;

    // `serve` answers BYE, as it did HELLO.
    session.request(Message::builder("BYE").build()?, TIMEOUT).await?;
    Ok(())
}

/// A handler. Its message is acknowledged when it returns `Ok`, and comes again if it doesn't.
async fn build(task: Delivery, is_registry_down: bool) -> Outcome {
    if task.message().command() != "DO" {
        return Ok(());
    }

    let answer = if is_registry_down {
        "ERR:code:503|msg:registry_down|retry:T|delay:200ms"
    } else {
        "DONE:task:build|image:shop-2.4.1|tests:212"
    };

    task.reply(answer).await?;
    Ok(())
}

async fn deploy(task: Delivery) -> Outcome {
    if task.message().command() != "DO" {
        return Ok(());
    }

    let session = task.session().await?.ok_or("a deployment needs a session")?;
    let context = session.context().await?;
    let env = context.get("env").ok_or("the context names no environment")?;

    let answer = Message::builder("DONE").field("task", "deploy").field("env", env.clone());
    task.reply(answer.build()?).await?;
    Ok(())
}

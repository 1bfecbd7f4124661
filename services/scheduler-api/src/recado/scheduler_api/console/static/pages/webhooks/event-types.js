// The types that an endpoint can ask for. They keep the API's names, which the receiver's code uses.
// `WebhookEndpointTested` is left out, because an endpoint gets its own sample whatever it asks for.

export const EVENT_TYPES = {
  results: ["MessageSent", "MessageDelivered", "MessageRead", "MessageReplied", "MessageReceived", "SendFailed", "SendUnconfirmed", "MessageCancelled"],
  steps: [
    "MessageScheduled", "MessageEdited", "MessageRescheduled", "MessageHeld", "MessageDeferred", "MessageRetried", "SendStarted",
    "SendAborted", "CancelRequested", "TicketMessageCreated",
  ],
  campaigns: ["CampaignAccepted", "CampaignPaused", "CampaignResumed", "CampaignCancelled", "ContactOptedOut", "ContactOptedIn", "ContactErased"],
  accounts: [
    "AccountBound", "AccountTransferred", "AccountRemoved", "ConnectionLost", "ConnectionRestored", "ConnectionConfirmed", "InstanceInspected",
    "WebhookChecked", "QueuePaused", "QueueResumed", "QueueChanged", "QueueSettingsChanged",
  ],
  other: [
    "NotificationIssued", "NotificationRenewed", "UserNotified", "CommandRejected", "SettingsChanged", "UserChanged", "TicketChanged",
    "TicketDeleted", "WebhookEndpointChanged", "WebhookEndpointDeleted", "TenantErased",
  ],
};

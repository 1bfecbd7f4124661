"""The codes of what can be wrong with a list of recipients, or with one number."""

from typing import Literal

NumberReason = Literal[
    "numberTooLong",
    "notOneNumber",
    "invalidJid",
    "impossibleNumber",
    "missingDigit",
    "notAPhoneNumber",
    "foreignNumber",
    "ambiguousCountry",
    "numberNeedsCountry",
]
FormReason = Literal[
    "invalidForm",
    "partTooLarge",
    "repeatedPart",
    "fileRequired",
    "textRequired",
    "objectRequired",
    "dryRunDiffers",
    "mediaRequired",
    "unknownCountry",
    "unknownEncoding",
    "encodingNeedsCsv",
]
FileReason = Literal[
    "fileTooLarge",
    "tooManyRows",
    "rowTooLong",
    "workbookTooLarge",
    "unsupportedFormat",
    "damagedWorkbook",
    "notText",
    "wrongEncoding",
    "mixedEncodings",
    "unclosedQuote",
]
RecipientsReason = Literal[
    "noRecipients",
    "tooManyRecipients",
    "tooMuchText",
    "listNeedsCountry",
    "nulInValue",
    "noNumberColumn",
    "unknownNumberColumn",
    "ambiguousNumberColumn",
    "unknownReferenceColumn",
    "ambiguousReferenceColumn",
    "unknownSendAtColumn",
    "ambiguousSendAtColumn",
    "tooManyVariables",
    "unknownVariable",
    "ambiguousVariable",
    "malformedVariable",
    "sendAtInRow",
]
ListReason = Literal[NumberReason, FormReason, FileReason, RecipientsReason]

RejectedReason = Literal[
    "invalidNumber",
    "roundedNumber",
    "countryRequired",
    "missingValue",
    "duplicate",
    "optedOut",
    "textTooLong",
    "referenceTooLong",
    "invalidDate",
    "dateInPast",
    "alreadySent",
]
RowTimeCause = Literal[
    "notATime",
    "dateAlone",
    "timeAlone",
    "noYear",
    "ambiguousDate",
    "twoTimes",
    "noSuchTime",
    "yearOutOfRange",
    "skippedTime",
    "repeatedTime",
    "afterExpiry",
]
RejectedCause = Literal[
    NumberReason, RowTimeCause, "noNumber", "emptyValue", "extraCells", "blankText"
]

WarningCode = Literal[
    "severalNumbers",
    "repeatedNumber",
    "hiddenRows",
    "otherSheets",
    "ignoredOption",
    "strayBraces",
    "sendAtPassed",
    "willExpire",
]
